/// What running code sees beyond its own warp.
#pragma once

#include "simulator/engine/memory_view.hpp"

#include <memory>
#include <span>
#include <string_view>

namespace gangway::simulator::ptx {

class Program;

/// What the driver does for kernels. Called on the threads that run them, several at once.
class Services {
public:
  virtual ~Services() = default;
  virtual void print(std::string_view text) = 0;
  /// 0 when the heap is full.
  virtual std::uint64_t allocate(std::uint64_t bytes) = 0;
  /// False if the address is not that of a live block from `allocate`.
  virtual bool release(std::uint64_t address) = 0;
};

/// Extents or coordinates in x, y and z.
using Triple = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volume(const Triple &extents) {
  return std::uint64_t{extents[0]} * extents[1] * extents[2];
}

constexpr Triple coordinates(std::uint64_t index, const Triple &extents) {
  return {static_cast<std::uint32_t>(index % extents[0]),
          static_cast<std::uint32_t>(index / extents[0] % extents[1]),
          static_cast<std::uint32_t>(index / extents[0] / extents[1])};
}

/// One block's, shared by its warps.
struct Surroundings {
  Services *services;
  Triple grid;
  Triple block;
  std::uint32_t dynamic_shared_bytes;
  Triple block_index;
  std::vector<std::byte> shared;
  /// What a pointer to a function may lead into.
  std::span<const std::shared_ptr<Program>> programs;
  /// In this round, a warp has looked as if it waited for memory to change.
  bool polled = false;
};

} // namespace gangway::simulator::ptx
