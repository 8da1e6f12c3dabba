// Code objects, executables and their symbols.
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/hsa/call.hpp"

#include <algorithm>

namespace gangway::simulator::hsa {
namespace {

using Bytes = std::span<const std::byte>;

Bytes bytes_at(const void *start, std::size_t size) {
  require(start != nullptr && size != 0);
  return {static_cast<const std::byte *>(start), size};
}

std::string target_of(const amdgpu::CodeObject &object) {
  const auto suffix = [](const std::string &name, amdgpu::Feature feature) {
    return feature == amdgpu::Feature::any
               ? ""
               : ":" + name + (feature == amdgpu::Feature::on ? "+" : "-");
  };
  return object.processor + suffix("sramecc", object.sram_ecc) + suffix("xnack", object.xnack);
}

void require_match(Driver &driver, const amdgpu::CodeObject &object, const Agent &gpu) {
  require(!object.processor.empty(), HSA_STATUS_ERROR_INVALID_ISA_NAME,
          "the code object is for an unknown processor");
  require(gpu.is_gpu(), HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "the agent is not a GPU");
  const auto agrees = [](amdgpu::Feature feature, bool is_on) {
    return feature == amdgpu::Feature::any || (feature == amdgpu::Feature::on) == is_on;
  };
  const bool is_generic = object.processor == gpu.processor->generic;
  require(!is_generic || object.version >= 6, HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
          "generic code needs a code object of version 6");
  if ((object.processor == gpu.processor->name || is_generic) &&
      agrees(object.xnack, driver.xnack) && agrees(object.sram_ecc, gpu.sram_ecc))
    return;
  const std::string &isa = driver.isas.at(gpu.isas.front());
  throw ExplainedRefusal{HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS,
                         "the code object is for " + target_of(object) + ", and the GPU is " +
                             isa.substr(isa.find("gfx"))};
}

int code_for(amdgpu::Image::Refusal::Kind kind) {
  using enum amdgpu::Image::Refusal::Kind;
  switch (kind) {
  case malformed: return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  case undefined_symbol: return HSA_STATUS_ERROR_VARIABLE_UNDEFINED;
  case no_memory: return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  case no_decoder: break;
  }
  return HSA_STATUS_ERROR;
}

Executable &unfrozen(Driver &driver, hsa_executable_t handle) {
  Executable &executable = driver.executables.at(handle.handle);
  require(!executable.frozen, HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  return executable;
}

void add_symbol(Driver &driver, const ExecutableSymbol &symbol) {
  driver.executables.at(symbol.executable).symbols[{symbol.gpu, symbol.symbol.name}] =
      driver.symbols.add(std::make_shared<const ExecutableSymbol>(symbol));
}

/// Returns the image's address.
std::uint64_t load(Driver &driver, hsa_executable_t handle, Agent &gpu, Bytes file) {
  Executable &executable = unfrozen(driver, handle);
  auto object = amdgpu::CodeObject::parse(file);
  if (!object)
    throw ExplainedRefusal{HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
                           "bad code object: " + object.error()};
  require_match(driver, *object, gpu);
  object->processor = gpu.processor->name;
  const auto loaded = amdgpu::Image::load(*object, amdgpu::gfx9_instructions(), driver.memory, &gpu,
                                          driver.bytes_free(gpu));
  if (!loaded)
    throw ExplainedRefusal{code_for(loaded.error().kind),
                           "can't load the code object: " + loaded.error().reason};
  const std::shared_ptr<amdgpu::Image> &image = *loaded;
  driver.require_room(gpu, image->range().size);
  for (const amdgpu::Symbol &symbol : image->symbols())
    require(!executable.symbols.contains({&gpu, symbol.name}),
            HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
  for (const amdgpu::Symbol &symbol : image->symbols())
    add_symbol(driver, {handle.handle, &gpu, image, symbol});
  executable.images.push_back(image);
  driver.add_block(
      {image->range(), Block::Origin::image, &gpu, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED});
  return image->range().start;
}

hsa_executable_symbol_t find_symbol(Driver &driver, hsa_executable_t handle, const Agent *agent,
                                    const std::string &name) {
  const auto &symbols = driver.executables.at(handle.handle).symbols;
  const auto found = symbols.find({agent, name});
  require(found != symbols.end(), HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  return {found->second};
}

/// Lists an executable's symbols for one agent, or for all if `agent` is null.
std::vector<std::uint64_t> symbols_of(Driver &driver, hsa_executable_t handle, const Agent *agent) {
  std::vector<std::uint64_t> handles;
  for (const auto &[key, symbol] : driver.executables.at(handle.handle).symbols)
    if (agent == nullptr || key.first == agent)
      handles.push_back(symbol);
  return handles;
}

void describe_kernel(const amdgpu::Symbol &kernel, int attribute, Answer answer) {
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
    return answer.put<std::uint32_t>(kernel.argument_bytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_ALIGNMENT:
    return answer.put<std::uint32_t>(16);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
    return answer.put<std::uint32_t>(kernel.group_bytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
    return answer.put<std::uint32_t>(kernel.private_bytes);
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
    return answer.put<bool>(kernel.uses_dynamic_stack);
  default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  }
}

void describe_symbol(const ExecutableSymbol &found, bool frozen, int attribute, Answer answer) {
  const amdgpu::Symbol &symbol = found.symbol;
  switch (attribute) {
  case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
    return answer.put<int>(symbol.is_kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH: return answer.put<std::uint32_t>(symbol.name.size());
  case HSA_EXECUTABLE_SYMBOL_INFO_NAME: return answer.put_text(symbol.name, symbol.name.size());
  case HSA_EXECUTABLE_SYMBOL_INFO_LINKAGE: return answer.put<int>(HSA_SYMBOL_LINKAGE_PROGRAM);
  case HSA_EXECUTABLE_SYMBOL_INFO_IS_DEFINITION: return answer.put<bool>(true);
  case HSA_EXECUTABLE_SYMBOL_INFO_AGENT:
    return answer.put<hsa_agent_t>({found.gpu != nullptr ? found.gpu->handle : 0});
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
  case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    return answer.put<std::uint64_t>(frozen ? symbol.address : 0);
  case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
    require(!symbol.is_kernel);
    return answer.put<std::uint32_t>(symbol.size);
  default: require(symbol.is_kernel); return describe_kernel(symbol, attribute, answer);
  }
}

} // namespace

extern "C" {

hsa_status_t hsa_code_object_deserialize(void *serialized_code_object,
                                         std::size_t serialized_code_object_size,
                                         const char * /*options*/, hsa_code_object_t *code_object) {
  return serve(Entry::hsa_code_object_deserialize, [&](Call &call) {
    require(code_object != nullptr);
    const Bytes file = bytes_at(serialized_code_object, serialized_code_object_size);
    *code_object = {call.driver.code_objects.add({file.begin(), file.end()})};
  });
}

hsa_status_t hsa_code_object_destroy(hsa_code_object_t code_object) {
  return serve(Entry::hsa_code_object_destroy, [&](Call &call) {
    call.driver.code_objects.at(code_object.handle);
    call.driver.code_objects.remove(code_object.handle);
  });
}

/// The reader keeps no copy: the bytes are read at each load.
hsa_status_t
hsa_code_object_reader_create_from_memory(const void *code_object, std::size_t size,
                                          hsa_code_object_reader_t *code_object_reader) {
  return serve(Entry::hsa_code_object_reader_create_from_memory, [&](Call &call) {
    require(code_object_reader != nullptr);
    *code_object_reader = {call.driver.readers.add(bytes_at(code_object, size))};
  });
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t code_object_reader) {
  return serve(Entry::hsa_code_object_reader_destroy, [&](Call &call) {
    call.driver.readers.at(code_object_reader.handle);
    for (const auto &[handle, executable] : call.driver.executables)
      require(std::ranges::count(executable.readers, code_object_reader.handle) == 0,
              HSA_STATUS_ERROR_RESOURCE_FREE, "a reader must outlive the executables that used it");
    call.driver.readers.remove(code_object_reader.handle);
  });
}

hsa_status_t hsa_executable_create(hsa_profile_t profile, hsa_executable_state_t executable_state,
                                   const char * /*options*/, hsa_executable_t *executable) {
  return serve(Entry::hsa_executable_create, [&](Call &call) {
    require(executable != nullptr && static_cast<unsigned>(profile) <= HSA_PROFILE_FULL);
    *executable = {call.driver.executables.add({executable_state == HSA_EXECUTABLE_STATE_FROZEN})};
  });
}

hsa_status_t
hsa_executable_create_alt(hsa_profile_t profile,
                          hsa_default_float_rounding_mode_t default_float_rounding_mode,
                          const char * /*options*/, hsa_executable_t *executable) {
  return serve(Entry::hsa_executable_create_alt, [&](Call &call) {
    require(executable != nullptr && static_cast<unsigned>(profile) <= HSA_PROFILE_FULL &&
            static_cast<unsigned>(default_float_rounding_mode) <=
                HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
    *executable = {call.driver.executables.add({})};
  });
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  return serve(Entry::hsa_executable_destroy, [&](Call &call) {
    Driver &driver = call.driver;
    const Executable &destroyed = driver.executables.at(executable.handle);
    for (const auto &image : destroyed.images)
      driver.remove_block(image->range().start);
    for (const auto &[key, symbol] : destroyed.symbols)
      driver.symbols.remove(symbol);
    std::erase_if(driver.kernels,
                  [&](const auto &entry) { return entry.second->executable == executable.handle; });
    driver.executables.remove(executable.handle);
  });
}

hsa_status_t hsa_executable_load_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                             hsa_code_object_t code_object,
                                             const char * /*options*/) {
  return serve(Entry::hsa_executable_load_code_object, [&](Call &call) {
    load(call.driver, executable, call.agent(agent),
         call.driver.code_objects.at(code_object.handle));
  });
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                   hsa_code_object_reader_t code_object_reader,
                                                   const char * /*options*/,
                                                   hsa_loaded_code_object_t *loaded_code_object) {
  return serve(Entry::hsa_executable_load_agent_code_object, [&](Call &call) {
    Driver &driver = call.driver;
    const std::uint64_t address =
        load(driver, executable, call.agent(agent), driver.readers.at(code_object_reader.handle));
    driver.executables.at(executable.handle).readers.push_back(code_object_reader.handle);
    if (loaded_code_object != nullptr)
      *loaded_code_object = {address};
  });
}

/// The variable can be looked up, but code objects are not linked against it.
hsa_status_t hsa_executable_global_variable_define(hsa_executable_t executable,
                                                   const char *variable_name, void *address) {
  return serve(Entry::hsa_executable_global_variable_define, [&](Call &call) {
    require(variable_name != nullptr && address != nullptr);
    require(!unfrozen(call.driver, executable).symbols.contains({nullptr, variable_name}),
            HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
    add_symbol(call.driver,
               {executable.handle, nullptr, nullptr, {variable_name, address_of(address)}});
  });
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char * /*options*/) {
  return serve(Entry::hsa_executable_freeze, [&](Call &call) {
    Executable &loaded = unfrozen(call.driver, executable);
    for (const auto &[key, handle] : loaded.symbols)
      if (const auto &found = call.driver.symbols.at(handle); found->symbol.is_kernel)
        call.driver.kernels[found->symbol.address] = found;
    loaded.frozen = true;
  });
}

/// Each load has made all the checks that there are.
hsa_status_t hsa_executable_validate(hsa_executable_t executable, std::uint32_t *result) {
  return serve(Entry::hsa_executable_validate, [&](Call &call) {
    call.driver.executables.at(executable.handle);
    out(result) = 0;
  });
}

hsa_status_t hsa_executable_get_symbol(hsa_executable_t executable, const char *module_name,
                                       const char *symbol_name, hsa_agent_t agent,
                                       std::int32_t /*call_convention*/,
                                       hsa_executable_symbol_t *symbol) {
  return serve(Entry::hsa_executable_get_symbol, [&](Call &call) {
    require(symbol_name != nullptr && symbol != nullptr);
    std::string name = symbol_name;
    if (module_name != nullptr && *module_name != '\0')
      name = module_name + ("::" + name);
    const bool is_the_programs =
        call.driver.executables.at(executable.handle).symbols.contains({nullptr, name});
    *symbol =
        find_symbol(call.driver, executable, is_the_programs ? nullptr : &call.agent(agent), name);
  });
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol) {
  return serve(Entry::hsa_executable_get_symbol_by_name, [&](Call &call) {
    require(symbol_name != nullptr && symbol != nullptr);
    *symbol = find_symbol(call.driver, executable, agent != nullptr ? &call.agent(*agent) : nullptr,
                          symbol_name);
  });
}

hsa_status_t hsa_executable_iterate_symbols(
    hsa_executable_t executable,
    hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void *), void *data) {
  return serve(Entry::hsa_executable_iterate_symbols, [&](Call &call) {
    require(callback != nullptr);
    call.visit(symbols_of(call.driver, executable, nullptr),
               [&](std::uint64_t symbol) { return callback(executable, {symbol}, data); });
  });
}

hsa_status_t hsa_executable_iterate_agent_symbols(
    hsa_executable_t executable, hsa_agent_t agent,
    hsa_status_t (*callback)(hsa_executable_t, hsa_agent_t, hsa_executable_symbol_t, void *),
    void *data) {
  return serve(Entry::hsa_executable_iterate_agent_symbols, [&](Call &call) {
    require(callback != nullptr);
    call.visit(symbols_of(call.driver, executable, &call.agent(agent)),
               [&](std::uint64_t symbol) { return callback(executable, agent, {symbol}, data); });
  });
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value) {
  return serve(Entry::hsa_executable_symbol_get_info, [&](Call &call) {
    const ExecutableSymbol &found = *call.driver.symbols.at(executable_symbol.handle);
    describe_symbol(found, call.driver.executables.at(found.executable).frozen, attribute,
                    Answer(value));
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa
