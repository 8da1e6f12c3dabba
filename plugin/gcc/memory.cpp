// What libgomp 14 and later ask of memory besides mapping.
#include "plugin/gcc/parts.hpp"

#include <map>

namespace gangway::gcc {
namespace {

class Memory final : public MemoryFace {
public:
  explicit Memory(Devices &devices) : devices_(devices) {}

  Outcome copy_box(std::size_t row_bytes, std::size_t rows, std::size_t planes, const BoxEnd &to,
                   const BoxEnd &from) noexcept override {
    if (to.device >= 0 && from.device >= 0 && to.device != from.device)
      return Outcome::not_tried;
    const auto end_of = [](const BoxEnd &end) {
      const std::size_t offset = (end.plane * end.rows_per_plane + end.row) * end.pitch + end.byte;
      return Box::End{reinterpret_cast<std::uint64_t>(end.base) + offset, end.device >= 0,
                      end.pitch, end.rows_per_plane};
    };
    bool is_done = false;
    const bool is_sound =
        devices_.perform(devices_[std::max(to.device, from.device)], [&](Slot &slot) -> Result<> {
          GANGWAY_TRY(slot.queues().drain());
          GANGWAY_TRY(devices_.late_libraries.check(slot.facts(), *devices_.process));
          is_done = GANGWAY_TRY(
              slot.device_for_data().copy_box({row_bytes, rows, planes, end_of(to), end_of(from)}));
          return {};
        });
    if (!is_sound)
      return Outcome::failed;
    return is_done ? Outcome::done : Outcome::not_tried;
  }

  bool allocate(int device, Kind kind, std::size_t bytes, void **memory) noexcept override {
    *memory = nullptr;
    return bytes == 0 || devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      Device &own = slot.device_for_data();
      const Result<std::byte *> block =
          kind == Kind::pinned ? own.allocate_pinned(bytes) : own.allocate_managed(bytes);
      // The program's allocator has a trait that says what follows.
      if (!block && lacks_memory(block.error()))
        return {};
      *memory = GANGWAY_TRY(block);
      const std::scoped_lock lock(mutex_);
      blocks_[on_device(*memory)] = bytes;
      return {};
    });
  }

  bool release(int device, Kind kind, void *memory) noexcept override {
    {
      const std::scoped_lock lock(mutex_);
      blocks_.erase(on_device(memory));
    }
    // A destructor may run after libgomp's exit handler.
    if (memory == nullptr || is_doomed() || devices_[device].is_inherited() ||
        devices_[device].device().is_closed())
      return true;
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.queues().drain());
      auto *const block = static_cast<std::byte *>(memory);
      return kind == Kind::pinned ? slot.device().release_pinned(block)
                                  : slot.device().release_managed(block);
    });
  }

  bool is_accessible(int device, const void *memory, std::size_t bytes) noexcept override {
    Slot &slot = devices_[device];
    if (slot.facts().reaches_host_memory)
      return true;
    bool is_reached = false;
    if (slot.is_open())
      devices_.perform_or_end(slot, [&](Slot &own) -> Result<> {
        is_reached = GANGWAY_TRY(own.device().reaches({on_device(memory), bytes}));
        return {};
      });
    if (is_reached)
      return true;
    const std::scoped_lock lock(mutex_);
    const auto after = blocks_.upper_bound(on_device(memory));
    return after != blocks_.begin() &&
           DeviceRange{std::prev(after)->first, std::prev(after)->second}.holds(on_device(memory),
                                                                                bytes);
  }

private:
  Devices &devices_;
  std::mutex mutex_;
  /// The sizes of those that both the host and the devices reach.
  std::map<DevicePointer, std::size_t> blocks_;
};

} // namespace

std::unique_ptr<MemoryFace> make_memory_face(Devices &devices) {
  return std::make_unique<Memory>(devices);
}

} // namespace gangway::gcc
