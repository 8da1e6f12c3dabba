#pragma once

#include "simulator/amdgpu/image.hpp"
#include "simulator/engine/grid_runner.hpp"

namespace gangway::simulator::amdgpu {

/// Where LDS and scratch memory appear among flat addresses; each window has 4 GiB. The driver puts
/// their upper halves in every `amd_queue_t`.
inline constexpr std::uint64_t group_aperture = std::uint64_t{1} << 48;
inline constexpr std::uint64_t private_aperture = std::uint64_t{2} << 48;

/// A checked dispatch packet, and where the kernel finds things. Owned by its launch; immutable.
struct DispatchRequest {
  std::shared_ptr<Image> image;
  const Symbol *kernel = nullptr;
  std::array<std::uint32_t, 3> grid{};      ///< in work-items
  std::array<std::uint32_t, 3> workgroup{}; ///< at most 1024 work-items in all
  std::uint32_t group_bytes = 0;
  std::uint32_t private_bytes = 0;
  /// These three are addresses that the MemoryView can read.
  std::uint64_t arguments = 0;
  std::uint64_t packet = 0;
  std::uint64_t queue = 0;
  std::uint64_t dispatch_id = 0;
  /// How many work-groups the device holds at once.
  std::size_t resident_groups = 1;
  /// Scratch memory that must have a global address is allocated here, for this owner.
  AddressSpace *memory = nullptr;
  const void *owner = nullptr;
  /// The GPU's other images, into which the kernel may call.
  std::vector<std::shared_ptr<Image>> other_images;
};

/// The work-groups of a dispatch, for a GridRunner. The result owns the request.
Grid grid_of(DispatchRequest dispatch);

} // namespace gangway::simulator::amdgpu
