#include "simulator/hsa/kernel_run.hpp"

#include "simulator/amdgpu/kernel_descriptor.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::simulator::hsa {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

void check_shape(const amdgpu::DispatchRequest &request, unsigned dimensions) {
  require(dimensions >= 1 && dimensions <= 3, HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS,
          "its number of dimensions is not 1, 2 or 3");
  std::uint64_t work_items = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    require(axis < dimensions || (request.grid[axis] == 1 && request.workgroup[axis] == 1),
            HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "an unused dimension is not 1");
    require(request.grid[axis] >= request.workgroup[axis], HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS,
            "its grid, which is counted in work-items, is smaller than its work-group");
    work_items *= request.workgroup[axis];
  }
  require(work_items >= 1 && work_items <= max_workgroup_size, HSA_STATUS_ERROR_INVALID_ARGUMENT,
          "its work-group does not have 1 to 1024 work-items");
}

void check_segments(Driver &driver, const Agent &gpu, const Packet &packet,
                    const amdgpu::Symbol &kernel) {
  require(packet.group_segment_size <= max_group_bytes, HSA_STATUS_ERROR_INVALID_ALLOCATION,
          "it asks for more than 64 KiB of group memory");
  require(packet.group_segment_size >= kernel.group_bytes, HSA_STATUS_ERROR_INVALID_ALLOCATION,
          "it asks for less group memory than the kernel's own");
  require(packet.private_segment_size <= gpu.max_private_bytes(), HSA_STATUS_ERROR_OUT_OF_RESOURCES,
          "it asks for more private memory than a work-item can have");
  require(packet.private_segment_size >= kernel.private_bytes,
          HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
          "it asks for less private memory than the kernel's own");
  const std::uint64_t arguments = address_of(packet.kernarg_address);
  if (arguments == 0 && kernel.argument_bytes == 0)
    return;
  const Block *block = driver.block_at(arguments);
  require(block != nullptr && (block->flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) != 0,
          HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
          "its arguments are not in live memory from a kernarg pool");
  require(arguments % 16 == 0, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
          "its arguments are not aligned to 16 bytes");
}

/// How many waves of the kernel fit the registers of one SIMD.
std::uint32_t waves_per_simd(const ExecutableSymbol &kernel) {
  amdgpu::KernelDescriptor descriptor{};
  std::memcpy(&descriptor, kernel.image->range().backing(kernel.symbol.address), sizeof descriptor);
  // A granule is a 64th of a SIMD's registers.
  return 64 / descriptor.vector_granules();
}

std::size_t resident_groups(const ExecutableSymbol &kernel,
                            const amdgpu::DispatchRequest &request) {
  const auto [x, y, z] = request.workgroup;
  const std::uint32_t waves = (x * y * z - 1) / kernel.gpu->processor->wave_size + 1;
  const std::uint32_t room =
      std::min(waves_per_simd(kernel) * simds_per_compute_unit, waves_per_compute_unit);
  require(waves <= room, status_out_of_registers,
          "the waves of its work-group need more vector registers than a compute unit has");
  return std::size_t{compute_units} *
         std::min(room / waves, max_group_bytes / std::max(request.group_bytes, 1U));
}

} // namespace

KernelRun::KernelRun(Driver &driver, const Reader &reader, const Packet &packet,
                     const hsa_queue_t &queue, std::uint64_t index)
    : driver_(driver), reader_(reader), running_(driver) {
  const auto found = driver.kernels.find(packet.kernel_object);
  require(found != driver.kernels.end() && found->second->gpu == &reader.gpu,
          HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
          "its kernel object is no kernel of a live, frozen executable for this GPU");
  kernel_ = found->second;
  amdgpu::DispatchRequest request{
      .image = kernel_->image,
      .kernel = &kernel_->symbol,
      .grid = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
      .workgroup = {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
      .group_bytes = packet.group_segment_size,
      .private_bytes = packet.private_segment_size,
      .arguments = address_of(packet.kernarg_address),
      .queue = address_of(&queue),
      .dispatch_id = index,
      .memory = &driver.memory,
      .owner = &reader.gpu};
  require(packet.reserved0 == 0 && packet.reserved2 == 0, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
          "a reserved field is not 0");
  check_shape(request, packet.setup);
  check_segments(driver, reader.gpu, packet, kernel_->symbol);
  request.resident_groups = resident_groups(*kernel_, request);
  for (const auto &[handle, executable] : driver.executables)
    for (const std::shared_ptr<amdgpu::Image> &image : executable.images)
      if (executable.frozen && image != kernel_->image && image->range().owner == &reader.gpu)
        request.other_images.push_back(image);

  if (!driver.settings.kernel_time) {
    // The slot in the queue may be used again while the kernel runs.
    const std::optional<Range> copy =
        driver.memory.allocate(MemoryKind::pinned, &reader.gpu, sizeof packet);
    if (!copy)
      throw std::bad_alloc();
    std::memcpy(copy->backing(copy->start), &packet, sizeof packet);
    request.packet = packet_copy_ = copy->start;
  }
  running_.start(
      amdgpu::grid_of(std::move(request)),
      [this](const Range &range, bool writing) { return refusal_of(range, writing); },
      driver.xnack);
}

KernelRun::~KernelRun() {
  if (packet_copy_ != 0)
    driver_.memory.release(packet_copy_);
}

std::string KernelRun::name() const {
  const std::string &symbol = kernel_->symbol.name;
  return symbol.substr(0, symbol.rfind(".kd"));
}

bool KernelRun::is_loaded() const { return driver_.kernels.contains(kernel_->symbol.address); }

const char *KernelRun::refusal_of(const Range &range, bool writing) {
  const std::scoped_lock own_lock(rights_mutex_);
  if (const std::uint64_t now = driver_.memory.generation(); std::exchange(generation_, now) != now)
    granted_ = {};
  std::set<std::uint64_t> &granted = granted_[writing ? 1 : 0];
  if (granted.contains(range.start))
    return nullptr;

  const std::scoped_lock lock(driver_.mutex);
  // Queues, packets and scratch memory are not blocks, and belong to their GPU.
  const Block *block = driver_.block_at(range.start);
  if (block != nullptr ? !block->is_open_to(reader_.gpu) : range.owner != &reader_.gpu)
    return range.on_host() ? "in host memory to which this GPU has not been allowed access"
                           : "in the memory of another device";
  if (block != nullptr && writing) {
    written_.insert(range.start);
  } else if (block != nullptr) {
    if (std::string refusal = fence_missing_for_kernel(*block, reader_); !refusal.empty())
      return missing_fences_.insert(std::move(refusal)).first->c_str();
  }
  granted.insert(range.start);
  return nullptr;
}

bool KernelRun::record_writes() {
  bool wrote_host_memory = false;
  for (const std::uint64_t start : written_)
    if (Block *block = driver_.block_at(start)) {
      block->written_by_kernel = {++driver_.now, &reader_.gpu, name()};
      wrote_host_memory = wrote_host_memory || !block->owner->is_gpu();
    }
  return wrote_host_memory;
}

} // namespace gangway::simulator::hsa
