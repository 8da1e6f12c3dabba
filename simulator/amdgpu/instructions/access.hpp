/// From an instruction's address to the host's bytes, or to a fault.
///
/// A memory instruction's first source is a 64-bit base and its second a 32-bit offset; either may
/// be zero. Its data are the third and the fourth.
#pragma once

#include "simulator/amdgpu/instructions/signature.hpp"
#include "simulator/amdgpu/wave.hpp"

namespace gangway::simulator::amdgpu {

enum class Space {
  global,
  flat, ///< global memory, and the apertures of LDS and scratch
  lds,
  scratch,
  buffer, ///< scratch, through a buffer descriptor
};

constexpr bool is_private(Space space) { return space >= Space::scratch; }

struct Access {
  Wave &wave;
  const Instruction &instruction;
  unsigned lane;
  U64 address;
  unsigned bytes;

  bool writes() const { return instruction.site >= MemoryView::load_sites; }
  [[noreturn]] void fail(KernelFault::Kind kind, std::string_view where) const;
};

/// Moves bytes to or from memory that other threads may use meanwhile. Unlike `memcpy`, it touches
/// each byte once, and an aligned word in one piece, as the device's atomic loads and stores need.
template <bool writes>
[[gnu::always_inline]] inline void copy_once(std::byte *memory, void *data, unsigned bytes) {
  auto *own = static_cast<std::byte *>(data);
  const auto copy_in = [&]<typename Piece>(Piece piece) __attribute__((always_inline)) {
    struct [[gnu::packed, gnu::may_alias]] Place {
      volatile Piece bits;
    };
    for (; bytes >= sizeof piece; bytes -= sizeof piece) {
      if constexpr (writes) {
        std::memcpy(&piece, own, sizeof piece);
        reinterpret_cast<Place *>(memory)->bits = piece;
      } else {
        piece = reinterpret_cast<Place *>(memory)->bits;
        std::memcpy(own, &piece, sizeof piece);
      }
      own += sizeof piece;
      memory += sizeof piece;
    }
  };
  using FourWords [[gnu::vector_size(16)]] = U32;
  if (bytes > sizeof(FourWords))
    copy_in(FourWords{});
  copy_in(U64{});
  copy_in(U32{});
  copy_in(U16{});
  copy_in(std::uint8_t{});
}

/// Takes the operands that make up an address, and leaves those between them to `take_data`.
void take_address(Translation &translation, Space space, bool writes,
                  void (*take_data)(Translation &));
void take_scalar_address(Translation &translation, bool writes);

[[gnu::always_inline]] inline U64 address_of(const Wave &wave, const Instruction &instruction,
                                             Space space, unsigned lane) {
  const U32 offset = wave.read32(instruction.sources[1], lane);
  if (space == Space::lds || is_private(space))
    return offset + static_cast<U32>(instruction.immediate);
  return wave.read64(instruction.sources[0], lane) + offset + instruction.immediate;
}

/// Null unless the bytes are in LDS, in the wave's scratch memory, or where the instruction last
/// found its own.
[[gnu::always_inline]] inline std::byte *locate_quickly(const Wave &wave,
                                                        const Instruction &instruction, Space space,
                                                        U64 address, unsigned bytes) {
  if (is_private(space))
    return nullptr;
  if (space == Space::lds)
    return address + bytes <= wave.lds().size() ? &wave.lds()[address] : nullptr;
  if (std::byte *known = wave.memory().remembered(instruction.site, address, bytes))
    return known;
  // GCC 12 keeps its stack there, and reaches it by global addresses.
  return wave.scratch().holds(address, bytes) ? wave.scratch().backing(address) : nullptr;
}

/// Faults if the access is not allowed. It can't reach a lane's private memory, whose bytes do not
/// lie side by side.
std::byte *locate(const Access &access, Space space);
/// Copies to or from `data`, in any kind of memory.
void transfer(const Access &access, Space space, void *data);

} // namespace gangway::simulator::amdgpu
