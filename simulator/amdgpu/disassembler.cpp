#include "simulator/amdgpu/disassembler.hpp"

#include "simulator/amdgpu/kernel_descriptor.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace gangway::simulator::amdgpu {
namespace {

constexpr const char *library_name = "libLLVM.so.19.1";

/// Functions of llvm-c/Disassembler.h.
struct Llvm {
  void *(*create)(const char *triple, const char *processor, void *, int, void *, void *);
  std::size_t (*disassemble)(void *, const std::byte *code, std::uint64_t bytes,
                             std::uint64_t address, char *text, std::size_t room);
  void (*dispose)(void *);
};

std::expected<Llvm, std::string> load_llvm() {
  // Local, because a program built by Clang may hold another release. It is never unloaded.
  void *library = dlopen(library_name, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr)
    return std::unexpected(dlerror());
  const char *missing = nullptr;
  const auto find = [&]<typename Function>(Function *&function, const char *name) {
    function = reinterpret_cast<Function *>(dlsym(library, name));
    if (function == nullptr)
      missing = name;
    return function != nullptr;
  };
  for (const char *name : {"LLVMInitializeAMDGPUTargetInfo", "LLVMInitializeAMDGPUTargetMC",
                           "LLVMInitializeAMDGPUDisassembler"})
    if (void (*initialize)() = nullptr; find(initialize, name))
      initialize();
  Llvm llvm{};
  find(llvm.create, "LLVMCreateDisasmCPU");
  find(llvm.disassemble, "LLVMDisasmInstruction");
  find(llvm.dispose, "LLVMDisasmDispose");
  if (missing != nullptr)
    return std::unexpected(fmt::format("{} lacks {}", library_name, missing));
  return llvm;
}

const std::expected<Llvm, std::string> &llvm() {
  // Never destroyed: kernels run from exit handlers too.
  static const auto &loaded = *new std::expected<Llvm, std::string>(load_llvm());
  return loaded;
}

/// LLVM crashes as it prints an SDWA instruction in which a selector has its reserved value.
bool has_reserved_selector(std::span<const std::byte> code) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, code.data(), std::min(code.size(), sizeof bits));
  if (bit_field(bits, 31, 1) != 0 || bit_field(bits, 0, 9) != 0xf9)
    return false;
  // A comparison has the number of a scalar register where others select a part of their result.
  const bool is_comparison = bit_field(bits, 25, 6) == 0x3e;
  return bit_field(bits, 48, 3) == 7 || bit_field(bits, 56, 3) == 7 ||
         (!is_comparison && (bit_field(bits, 40, 3) == 7 || bit_field(bits, 43, 2) == 3));
}

} // namespace

std::expected<Disassembler, std::string> Disassembler::open(const std::string &processor) {
  if (!llvm())
    return std::unexpected(fmt::format(
        "AMD machine code is decoded by LLVM 19, which could not be loaded ({}); install the "
        "package libllvm19, or add the folder of {} to LD_LIBRARY_PATH",
        llvm().error(), library_name));
  void *context =
      llvm()->create("amdgcn-amd-amdhsa", processor.c_str(), nullptr, 0, nullptr, nullptr);
  if (context == nullptr)
    return std::unexpected(fmt::format("{} has no disassembler for {}", library_name, processor));
  return Disassembler(Context(context, llvm()->dispose));
}

Disassembler::Line Disassembler::read(std::span<const std::byte> code) {
  if (has_reserved_selector(code))
    return {};
  std::array<char, 256> text{};
  const std::size_t bytes =
      llvm()->disassemble(context_.get(), code.data(), code.size(), 0, text.data(), text.size());
  std::string_view line = text.data();
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
  return {std::string(line.substr(0, line.find_last_not_of(' ') + 1)), bytes};
}

} // namespace gangway::simulator::amdgpu
