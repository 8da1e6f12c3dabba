/// The interpreter's interface as C functions, which device.py calls. For one thread.
#include "simulator/amdgpu/code_cache.hpp"
#include "simulator/amdgpu/dispatch.hpp"
#include "simulator/amdgpu/instructions/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <unordered_map>
#include <unordered_set>

#define PROBE extern "C" [[gnu::visibility("default")]]

namespace {

using namespace gangway::simulator;

/// `Launch` in device.py has the same layout.
struct Launch {
  std::array<std::uint32_t, 3> grid;
  std::array<std::uint32_t, 3> workgroup;
  std::uint32_t group_bytes;
  std::uint32_t private_bytes;
  std::uint64_t arguments;
  std::uint64_t packet;
  std::uint64_t queue;
  std::uint64_t dispatch_id;
  std::uint32_t resident_groups;
  std::uint32_t stuck_seconds;
};

/// Turns a hang into a failure.
constexpr std::chrono::seconds longest_run{60};
constexpr std::uint64_t largest_image = std::uint64_t{16} << 20;

AddressSpace memory;
std::list<std::shared_ptr<amdgpu::Image>> images;

/// Valid until the next call.
const char *reply(std::string words) {
  static std::string kept;
  kept = std::move(words);
  return kept.c_str();
}

const char *name_of(KernelFault::Kind kind) {
  switch (kind) {
  case KernelFault::Kind::illegal_address: return "illegal_address";
  case KernelFault::Kind::misaligned_address: return "misaligned_address";
  case KernelFault::Kind::wrong_address_space: return "wrong_address_space";
  case KernelFault::Kind::illegal_instruction: return "illegal_instruction";
  case KernelFault::Kind::bad_function_pointer: return "bad_function_pointer";
  case KernelFault::Kind::stack_overflow: return "stack_overflow";
  case KernelFault::Kind::trap: return "trap";
  case KernelFault::Kind::stuck: break;
  }
  return "stuck";
}

const char *name_of(amdgpu::Image::Refusal::Kind kind) {
  using Kind = amdgpu::Image::Refusal::Kind;
  switch (kind) {
  case Kind::malformed: return "malformed";
  case Kind::undefined_symbol: return "undefined_symbol";
  case Kind::no_memory: return "no_memory";
  case Kind::no_decoder: break;
  }
  return "no_decoder";
}

const char *name_of(amdgpu::Feature feature) {
  if (feature == amdgpu::Feature::any)
    return "any";
  return feature == amdgpu::Feature::on ? "on" : "off";
}

/// The code without repeats. The first word of an instruction fixes its length, which spares most
/// of the disassembler's work. What is no instruction counts as one word.
std::vector<std::byte> distinct_instructions(amdgpu::Disassembler &disassembler,
                                             std::span<const std::byte> code) {
  std::unordered_map<std::uint32_t, std::size_t> lengths;
  std::unordered_set<std::uint64_t> seen;
  std::vector<std::byte> distinct;
  while (code.size() >= sizeof(std::uint32_t)) {
    std::uint64_t words = 0;
    std::memcpy(&words, code.data(), sizeof(std::uint32_t));
    std::size_t &known = lengths[static_cast<std::uint32_t>(words)];
    if (known == 0)
      known = std::max(disassembler.read(code).bytes, sizeof(std::uint32_t));
    const auto instruction = code.first(std::min({known, code.size(), sizeof words}));
    std::memcpy(&words, instruction.data(), instruction.size());
    if (seen.insert(words).second)
      distinct.insert(distinct.end(), instruction.begin(), instruction.end());
    code = code.subspan(instruction.size());
  }
  return distinct;
}

} // namespace

/// Decodes machine code without running it. Replies with the bytes of distinct instructions, and
/// a line for each that the software device would refuse.
PROBE const char *probe_decode(const char *processor, const std::byte *code,
                               std::uint64_t bytes) noexcept {
  auto disassembler = amdgpu::Disassembler::open(processor);
  if (!disassembler)
    return reply("0\n" + disassembler.error());
  const std::vector<std::byte> distinct = distinct_instructions(*disassembler, {code, bytes});
  amdgpu::CodeCache cache({processor}, amdgpu::gfx9_instructions(), std::move(*disassembler), 0,
                          distinct, {});
  std::string lines = std::to_string(distinct.size());
  for (std::uint64_t address = 0; cache.holds(address);) {
    // A refused instruction ends its block.
    const amdgpu::Block &block = cache.block_at(address);
    address = block.end;
    if (!block.instructions.empty() && block.instructions.back().definition == nullptr) {
      const std::uint32_t position = block.instructions.back().position;
      lines += fmt::format("\n{}: {}", cache.unsupported_at(position), cache.text_at(position));
      address = std::max(address, position + sizeof position);
    }
  }
  return reply(lines);
}

PROBE const char *probe_mnemonics() noexcept {
  std::string lines;
  for (const auto &[mnemonic, definition] : amdgpu::gfx9_instructions().definitions())
    if (!mnemonic.ends_with(" clamp"))
      lines += fmt::format("{}\n", mnemonic);
  return reply(lines);
}

PROBE std::uint64_t probe_group_aperture() noexcept { return amdgpu::group_aperture; }
PROBE std::uint64_t probe_private_aperture() noexcept { return amdgpu::private_aperture; }

/// Zero if there is no room.
PROBE std::uint64_t probe_allocate(std::uint64_t bytes) noexcept {
  return memory.allocate(MemoryKind::device, nullptr, bytes).value_or(Range{}).start;
}

PROBE void probe_release(std::uint64_t address) noexcept { memory.release(address); }

/// Null unless all the bytes are in one allocation.
PROBE void *probe_backing(std::uint64_t address, std::uint64_t bytes) noexcept {
  const std::optional<Range> range = memory.find(address);
  return range && range->holds(address, bytes) ? range->backing(address) : nullptr;
}

/// Sets `image` and replies with a line for the header and one for each symbol, or else replies
/// with the refusal.
PROBE const char *probe_load(const std::byte *file, std::uint64_t bytes, void **image) noexcept {
  const auto object = amdgpu::CodeObject::parse({file, bytes});
  if (!object)
    return reply("malformed: " + object.error());
  auto loaded =
      amdgpu::Image::load(*object, amdgpu::gfx9_instructions(), memory, nullptr, largest_image);
  if (!loaded)
    return reply(fmt::format("{}: {}", name_of(loaded.error().kind), loaded.error().reason));
  std::string lines =
      fmt::format("version {}, {}, xnack {}, sramecc {}", object->version, object->processor,
                  name_of(object->xnack), name_of(object->sram_ecc));
  for (const amdgpu::Symbol &symbol : (*loaded)->symbols())
    lines +=
        fmt::format("\n{} {} {:d} {} {} {} {}", symbol.address, symbol.size, symbol.is_kernel,
                    symbol.group_bytes, symbol.private_bytes, symbol.argument_bytes, symbol.name);
  *image = &images.emplace_back(std::move(*loaded));
  return reply(lines);
}

PROBE void probe_unload(const void *image) noexcept {
  images.remove_if([&](const auto &kept) { return &kept == image; });
}

/// Replies with nothing if the kernel ends, or else with the fault's kind, address and report.
PROBE const char *probe_run(const std::shared_ptr<amdgpu::Image> *image, const char *kernel,
                            const Launch *launch) noexcept {
  const std::vector<amdgpu::Symbol> &symbols = (*image)->symbols();
  const auto symbol = std::ranges::find(symbols, kernel, &amdgpu::Symbol::name);
  if (symbol == symbols.end())
    return "no_such_kernel 0 the image does not list it";
  try {
    const LaunchObservers observers;
    GridRunner dispatch(amdgpu::grid_of({.image = *image,
                                         .kernel = &*symbol,
                                         .grid = launch->grid,
                                         .workgroup = launch->workgroup,
                                         .group_bytes = launch->group_bytes,
                                         .private_bytes = launch->private_bytes,
                                         .arguments = launch->arguments,
                                         .packet = launch->packet,
                                         .queue = launch->queue,
                                         .dispatch_id = launch->dispatch_id,
                                         .resident_groups = launch->resident_groups,
                                         .memory = &memory}),
                        MemoryView(
                            memory, [](const Range &, bool) { return nullptr; }, false),
                        observers, 1, std::chrono::seconds(launch->stuck_seconds));
    const auto deadline = std::chrono::steady_clock::now() + longest_run;
    while (!dispatch.step())
      if (std::chrono::steady_clock::now() > deadline)
        return "endless 0 it neither ended nor was reported as stuck";
    return "";
  } catch (const KernelFault &fault) {
    return reply(fmt::format("{} {} {}", name_of(fault.kind()), fault.address(), fault.what()));
  } catch (const std::exception &error) {
    return reply(fmt::format("exception 0 {}", error.what()));
  }
}
