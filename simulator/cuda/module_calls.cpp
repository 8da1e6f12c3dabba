// The linker, and modules. The image that the linker gives is its PTX inputs behind a mark.
#include "simulator/cuda/call.hpp"
#include "simulator/cuda/cubin.hpp"
#include "simulator/engine/note.hpp"
#include "simulator/ptx/instructions/translator.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gangway::simulator::cuda {
namespace {

/// Each text that follows ends with a NUL, and an empty text ends the image.
constexpr std::string_view image_mark = "\177Gangway linked PTX\n";
constexpr int newest_ptx_version = 90;
constexpr std::string_view how_to_keep_ptx =
    "the software device runs the PTX in a cubin, not its machine code: compile and link every "
    "file with Clang's -Xcuda-ptxas -lineinfo, or assemble it with ptxas -lineinfo";

ErrorLog read_options(unsigned count, const CUenum *options, void **values) {
  require(count == 0 || (options != nullptr && values != nullptr));
  ErrorLog log;
  char *information = nullptr;
  std::size_t information_capacity = 0;
  for (unsigned index = 0; index < count; ++index) {
    const auto number = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(values[index]));
    switch (options[index]) {
    case CU_JIT_ERROR_LOG_BUFFER: log.buffer = static_cast<char *>(values[index]); break;
    case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
      log.capacity = number;
      log.length = &values[index];
      break;
    case CU_JIT_INFO_LOG_BUFFER: information = static_cast<char *>(values[index]); break;
    case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: information_capacity = number; break;
    case CU_JIT_OPTIMIZATION_LEVEL: require(number <= 4); break;
    default: break;
    }
  }
  if (information != nullptr && information_capacity > 0)
    *information = '\0';
  if (log.buffer == nullptr || log.capacity == 0)
    return {};
  *log.buffer = '\0';
  return log;
}

[[noreturn]] void refuse(const ErrorLog &log, CUresult code, std::string_view reason) {
  if (log.buffer == nullptr) {
    note(reason);
  } else {
    const std::size_t length = reason.copy(log.buffer, log.capacity - 1);
    log.buffer[length] = '\0';
    *log.length = reinterpret_cast<void *>(length);
  }
  throw Refusal{code};
}

void require_compiler() {
  const char *disabled = std::getenv("CUDA_DISABLE_JIT");
  require(disabled == nullptr || std::string_view(disabled) != "1",
          CUDA_ERROR_JIT_COMPILATION_DISABLED);
}

std::shared_ptr<const ptx::Module> parse(Call &call, const ErrorLog &log, std::string_view text,
                                         const ptx::SourceLines &source_lines = {}) {
  std::shared_ptr<ptx::Module> module;
  try {
    module = std::make_shared<ptx::Module>(text);
    module->source_lines = source_lines;
  } catch (const ptx::BadCode &error) {
    refuse(log, CUDA_ERROR_INVALID_PTX, error.what());
  }
  if (module->version > newest_ptx_version)
    refuse(log, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
           fmt::format("PTX version {}.{} is newer than the driver's 9.0", module->version / 10,
                       module->version % 10));
  const int architecture = call.driver.device(call.context()->device).architecture;
  if (module->target > architecture)
    refuse(log, CUDA_ERROR_INVALID_PTX,
           fmt::format("the code is for sm_{}, and the device is sm_{}", module->target,
                       architecture));
  return module;
}

ptx::Linked link(const ErrorLog &log, const ptx::Modules &modules) {
  try {
    return ptx::Linked(modules);
  } catch (const ptx::BadCode &error) {
    refuse(log, CUDA_ERROR_INVALID_PTX, error.what());
  }
}

[[noreturn]] void refuse_for_lack(const ErrorLog &log, std::string_view lack) {
  refuse(log, CUDA_ERROR_NO_BINARY_FOR_GPU, fmt::format("{}; {}", lack, how_to_keep_ptx));
}

ptx::Linked link_cubin(Call &call, const ErrorLog &log, const Cubin &cubin) {
  // Unlike PTX, machine code suits only its own generation of GPU.
  const int architecture = call.driver.device(call.context()->device).architecture;
  if (cubin.architecture / 10 != architecture / 10 || cubin.architecture > architecture)
    refuse(log, CUDA_ERROR_NO_BINARY_FOR_GPU,
           fmt::format("the cubin is for sm_{}, and the device is sm_{}", cubin.architecture,
                       architecture));
  if (cubin.texts.empty())
    refuse_for_lack(log, "the cubin holds no PTX");
  ptx::Modules modules;
  for (const Cubin::Text &text : cubin.texts)
    modules.push_back(parse(call, log, text.ptx, text.source_lines));
  // NVIDIA's linker found all that it needed, so what is missing here came without its PTX.
  try {
    ptx::Linked linked(modules);
    for (const std::string &kernel : cubin.kernels)
      if (!linked.find(kernel))
        refuse_for_lack(log, fmt::format("the cubin holds no PTX for the kernel {}", kernel));
    return linked;
  } catch (const ptx::BadCode &error) {
    refuse_for_lack(log, fmt::format("the cubin's PTX does not link ({})", error.what()));
  }
}

ptx::Modules parse_image(Call &call, const ErrorLog &log, const char *image) {
  if (std::strncmp(image, image_mark.data(), image_mark.size()) != 0) {
    require(std::strstr(image, ".version") != nullptr, CUDA_ERROR_INVALID_IMAGE);
    require_compiler();
    return {parse(call, log, image)};
  }
  require_compiler();
  ptx::Modules modules;
  for (const char *text = image + image_mark.size(); *text != '\0'; text += std::strlen(text) + 1)
    modules.push_back(parse(call, log, text));
  return modules;
}

void load(Call &call, CUmodule *handle, const void *image, const ErrorLog &log,
          std::optional<std::size_t> size = std::nullopt) {
  const std::shared_ptr<Context> context = call.context();
  require(handle != nullptr && image != nullptr);
  const ptx::Program::Translate translate = call.driver.settings.call_counts_path.empty()
                                                ? ptx::translate_function
                                                : ptx::translate_with_counters;
  std::shared_ptr<ptx::Program> program;
  try {
    const auto *bytes = static_cast<const char *>(image);
    program = std::make_shared<ptx::Program>(
        std::strncmp(bytes, "\177ELF", 4) == 0 ? link_cubin(call, log, read_cubin(bytes, size))
                                               : link(log, parse_image(call, log, bytes)),
        translate, call.driver.memory, context.get(), call.driver.bytes_free(context->device));
    for (const ptx::Symbol &symbol : program->symbols())
      if (symbol.function != nullptr && symbol.function->source->is_kernel)
        program->code_of(*symbol.function);
  } catch (const ptx::BadCode &error) {
    refuse(log, CUDA_ERROR_INVALID_PTX, error.what());
  } catch (const BadCubin &error) {
    refuse(log, CUDA_ERROR_INVALID_IMAGE, error.what());
  }
  if (program->static_shared_bytes() > max_shared_bytes)
    refuse(log, CUDA_ERROR_INVALID_PTX, "a kernel has more than 48 KiB of shared variables");
  context->allocated_bytes += program->variable_bytes();
  context->runtime.flush_output();
  *handle = call.driver.modules.add({context, program});
}

const ptx::Symbol &symbol_in(const LoadedModule &module, const char *name) {
  require(name != nullptr);
  const ptx::Symbol *symbol = module.program->find(name);
  if (symbol == nullptr)
    throw Refusal{CUDA_ERROR_NOT_FOUND};
  return *symbol;
}

LoadedModule &module_at(Call &call, CUmodule handle) {
  call.context();
  return call.driver.modules.at(handle);
}

} // namespace

CUresult cuLinkCreate_v2(unsigned count, CUenum *options, void **values, CUlinkState *handle) {
  return serve(Entry::cuLinkCreate_v2, [&](Call &call) {
    require(handle != nullptr);
    *handle = call.driver.links.add({call.context(), read_options(count, options, values)});
  });
}

CUresult cuLinkAddData_v2(CUlinkState handle, CUenum type, void *data, std::size_t size,
                          const char * /*name*/, unsigned count, CUenum *options, void **values) {
  return serve(Entry::cuLinkAddData_v2, [&](Call &call) {
    LinkState &state = call.driver.links.at(handle);
    require(data != nullptr && size != 0);
    read_options(count, options, values);
    if (type != CU_JIT_INPUT_PTX)
      refuse(state.log, CUDA_ERROR_NO_BINARY_FOR_GPU, "the software device links only PTX");
    require_compiler();
    const auto *text = static_cast<const char *>(data);
    state.modules.push_back(parse(call, state.log, {text, strnlen(text, size)}));
  });
}

/// GCC's plugin needs the older names too, which have the same signatures.
extern "C" [[gnu::visibility("default"),
             gnu::alias("cuLinkCreate_v2")]] decltype(cuLinkCreate_v2) cuLinkCreate;
extern "C" [[gnu::visibility("default"),
             gnu::alias("cuLinkAddData_v2")]] decltype(cuLinkAddData_v2) cuLinkAddData;

CUresult cuLinkComplete(CUlinkState handle, void **image, std::size_t *size) {
  return serve(Entry::cuLinkComplete, [&](Call &call) {
    LinkState &state = call.driver.links.at(handle);
    link(state.log, state.modules);
    state.image = image_mark;
    for (const auto &module : state.modules)
      state.image.append(module->text).push_back('\0');
    state.image.push_back('\0');
    out(image) = state.image.data();
    if (size != nullptr)
      *size = state.image.size();
  });
}

CUresult cuLinkDestroy(CUlinkState handle) {
  return serve(Entry::cuLinkDestroy, [&](Call &call) {
    // The image dies with its link state; a later load must not find it by luck.
    std::string &image = call.driver.links.at(handle).image;
    explicit_bzero(image.data(), image.size());
    call.driver.links.remove(handle);
  });
}

CUresult cuModuleLoad(CUmodule *handle, const char *path) {
  return serve(Entry::cuModuleLoad, [&](Call &call) {
    require(path != nullptr);
    // A pipe or a device may never end.
    std::error_code unreadable;
    require(std::filesystem::is_regular_file(path, unreadable), CUDA_ERROR_FILE_NOT_FOUND);
    const std::ifstream file(path, std::ios::binary);
    require(file.is_open(), CUDA_ERROR_FILE_NOT_FOUND);
    std::ostringstream image;
    image << file.rdbuf() << '\0';
    load(call, handle, image.str().c_str(), {}, image.view().size() - 1);
  });
}

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
  return serve(Entry::cuModuleLoadData, [&](Call &call) { load(call, handle, image, {}); });
}

CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, CUenum *options,
                            void **values) {
  return serve(Entry::cuModuleLoadDataEx, [&](Call &call) {
    load(call, handle, image, read_options(count, options, values));
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return serve(Entry::cuModuleUnload, [&](Call &call) {
    const LoadedModule &module = module_at(call, handle);
    for (const auto &[function, kernel] : module.kernels)
      call.driver.kernels.remove(kernel);
    module.context->allocated_bytes -= module.program->variable_bytes();
    module.context->runtime.flush_output();
    call.driver.modules.remove(handle);
  });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  return serve(Entry::cuModuleGetFunction, [&](Call &call) {
    LoadedModule &module = module_at(call, handle);
    ptx::Function *found = symbol_in(module, name).function;
    // Not only kernels: GCC's plugin asks for the stubs of reverse offload too.
    require(found != nullptr && found->source != nullptr && found->builtin == nullptr,
            CUDA_ERROR_NOT_FOUND);
    CUfunction &kernel = module.kernels[found];
    if (kernel == nullptr)
      kernel = call.driver.kernels.add({module.context, module.program, found});
    out(function) = kernel;
  });
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, std::size_t *bytes, CUmodule handle,
                              const char *name) {
  return serve(Entry::cuModuleGetGlobal_v2, [&](Call &call) {
    const ptx::Symbol &symbol = symbol_in(module_at(call, handle), name);
    require(symbol.space == ptx::Space::global || symbol.space == ptx::Space::constant,
            CUDA_ERROR_NOT_FOUND);
    require(address != nullptr || bytes != nullptr);
    if (address != nullptr)
      *address = symbol.address;
    if (bytes != nullptr)
      *bytes = symbol.size;
  });
}

} // namespace gangway::simulator::cuda
