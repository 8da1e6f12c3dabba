#include "simulator/amdgpu/instructions/access.hpp"

#include "simulator/amdgpu/dispatch.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"
#include "simulator/amdgpu/translation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::amdgpu {
namespace {

using Kind = KernelFault::Kind;

bool is_in(U64 aperture, U64 address) { return (address - aperture) >> 32 == 0; }

std::byte *locate_in_lds(const Access &access, U64 offset) {
  if (std::byte *bytes =
          locate_quickly(access.wave, access.instruction, Space::lds, offset, access.bytes))
    return bytes;
  access.fail(Kind::illegal_address,
              fmt::format("beyond the work-group's {} bytes of LDS", access.wave.lds().size()));
}

std::byte *locate_in_global(const Access &access) {
  MemoryView &memory = access.wave.memory();
  const std::uint32_t site = access.instruction.site;
  const auto make_site = [&] { return access.wave.access_site(access.instruction, access.lane); };
  if (std::byte *found = memory.locate(site, access.address, access.bytes, make_site))
    return found;

  if (const Range &scratch = access.wave.scratch();
      access.address - scratch.start < 2 * scratch.size)
    access.fail(Kind::stack_overflow,
                fmt::format("beyond the wave's stack of {} bytes (GCC 12 sets its size with "
                            "-foffload-options=-mstack-size=BYTES)",
                            scratch.size));
  if (is_in(group_aperture, access.address) || is_in(private_aperture, access.address))
    access.fail(Kind::wrong_address_space,
                "in LDS or scratch memory, which this instruction can't reach");
  if (std::byte *zeros = memory.recover(site, access.address, access.bytes, make_site()))
    return zeros;
  access.fail(Kind::illegal_address, memory.explain(site, access.address));
}

/// In scratch memory, the lanes' words are interleaved.
void transfer_private(const Access &access, U64 base, U32 start, std::byte *data) {
  const Range &scratch = access.wave.scratch();
  for (U64 offset = start, end = offset + access.bytes; offset < end;) {
    const U64 count = std::min(end - offset, 4 - offset % 4);
    const U64 address = base + (offset / 4 * wave_size + access.lane) * 4 + offset % 4;
    if (!scratch.holds(address, count))
      access.fail(Kind::stack_overflow, fmt::format("beyond the lane's {} bytes of scratch memory",
                                                    scratch.size / wave_size));
    if (access.writes())
      std::copy_n(data, count, scratch.backing(address));
    else
      std::copy_n(scratch.backing(address), count, data);
    data += count;
    offset += count;
  }
}

/// The address that a buffer instruction's descriptor and scalar offset give.
U64 buffer_base(const Access &access) {
  const SlotIndex descriptor = access.instruction.sources[0].slot;
  const U64 low = access.wave.pair(descriptor);
  // Swizzled, over 64 lanes, and indexed by the lane's number.
  if (low >> 63 == 0 || bit_field(access.wave.words[descriptor + 3], 21, 3) != 7)
    access.wave.fail(access.instruction, Kind::illegal_instruction,
                     "the software device lacks buffers other than scratch memory");
  return (low & ((U64{1} << 48) - 1)) + access.wave.read32(access.instruction.sources[3], 0);
}

void take_access_modifiers(Translation &translation, bool writes) {
  Instruction &instruction = translation.instruction;
  instruction.site = static_cast<std::uint16_t>(MemoryView::next_site(writes));
  instruction.immediate = static_cast<I32>(translation.take_number("offset").value_or(0));
  translation.is_coherent_load = translation.take_modifier("glc") && !writes;
  // There are no caches.
  for (const char *policy : {"slc", "scc"})
    translation.take_modifier(policy);
}

} // namespace

void Access::fail(KernelFault::Kind kind, std::string_view where) const {
  wave.fail(instruction, kind,
            fmt::format("{}, {}", MemoryAccess{address, bytes, writes()}.text(), where), lane,
            address);
}

std::byte *locate(const Access &access, Space space) {
  if (space == Space::lds)
    return locate_in_lds(access, access.address);
  if (space == Space::flat && is_in(group_aperture, access.address))
    return locate_in_lds(access, access.address - group_aperture);
  if (std::byte *bytes =
          locate_quickly(access.wave, access.instruction, space, access.address, access.bytes))
    return bytes;
  return locate_in_global(access);
}

void transfer(const Access &access, Space space, void *data) {
  auto *bytes = static_cast<std::byte *>(data);
  const auto offset = static_cast<U32>(access.address);
  if (space == Space::buffer)
    transfer_private(access, buffer_base(access), offset, bytes);
  else if (space == Space::scratch ||
           (space == Space::flat && is_in(private_aperture, access.address)))
    transfer_private(access, access.wave.pair(slot::flat_scratch), offset, bytes);
  else if (access.writes())
    copy_once<true>(locate(access, space), data, access.bytes);
  else
    copy_once<false>(locate(access, space), data, access.bytes);
}

void take_scalar_address(Translation &translation, bool writes) {
  take_access_modifiers(translation, writes);
  Instruction &instruction = translation.instruction;
  instruction.sources[0] = translation.take_source(Type::b64);
  // A constant offset has a sign, and one in a register has none.
  if (const Operand offset = translation.take_source(Type::b32); offset.is_constant())
    instruction.immediate += static_cast<I32>(offset.flipped[0]);
  else
    instruction.sources[1] = offset;
}

void take_address(Translation &translation, Space space, bool writes,
                  void (*take_data)(Translation &)) {
  take_access_modifiers(translation, writes);
  auto &[base, offset, data, scalar_offset] = translation.instruction.sources;
  if (space == Space::buffer) {
    take_data(translation);
    if (translation.take_modifier("idxen"))
      throw Unsupported("the modifier idxen");
    if (translation.take_modifier("offen"))
      offset = translation.take_source(Type::b32);
    else
      translation.take_operand();
    base = Operand::of(translation.take_register(4));
    scalar_offset = translation.take_source(Type::b32);
    return;
  }
  if (space == Space::scratch) {
    // One of the two operands is the offset, and the other is `off`.
    const bool is_scalar = translation.last_operand() != "off";
    const auto take_offset_if = [&](bool is_this) {
      if (is_this)
        translation.instruction.sources[1] = translation.take_source(Type::b32);
      else
        translation.take_operand();
    };
    take_offset_if(!is_scalar);
    take_data(translation);
    take_offset_if(is_scalar);
    return;
  }
  const bool has_scalar_base = space == Space::global && translation.last_operand() != "off";
  if (space == Space::lds || has_scalar_base)
    offset = translation.take_source(Type::b32);
  else
    base = translation.take_source(Type::b64);
  take_data(translation);
  if (has_scalar_base)
    base = translation.take_source(Type::b64);
  else if (space == Space::global)
    translation.take_operand();
}

} // namespace gangway::simulator::amdgpu
