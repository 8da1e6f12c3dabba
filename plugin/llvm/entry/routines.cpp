// The device routines of omp.h. An asynchronous one checks its arguments, and leaves its work to a
// task.
#include "plugin/llvm/entry/entry_point.hpp"
#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/llvm/mapping/info_log.hpp"
#include "plugin/profile/recorder.hpp"
#include "plugin/runtime/peer_copy.hpp"

#include <fmt/core.h>

#include <climits>
#include <cstdlib>
#include <cstring>

namespace gangway::llvm {
namespace {

using std::size_t;
/// The dependences of an asynchronous routine. Empty for any other.
using AsTask = std::optional<DependObjects>;

constexpr int failed = -1;
constexpr int initial_device = -1;
constexpr int invalid_device = -2;

/// Null for the host, and for a device whose work the host does.
DeviceUse target_of(int device, Purpose purpose = Purpose::work) {
  return device == initial_device ? nullptr : find_target(device, purpose);
}

bool is_parents(int device) { return device != initial_device && is_inherited(device); }

int refuse(std::string_view reason) {
  print_routine_error(reason);
  return failed;
}

/// Empty for the device's own memory.
using MemoryKind = std::optional<HostMemory>;

void *allocate(const void *site, size_t bytes, int device, MemoryKind kind) noexcept {
  return guarded([&]() -> void * {
    if (bytes == 0)
      return nullptr;
    const DeviceUse target = target_of(device);
    if (target == nullptr)
      return std::malloc(bytes);
    if (kind) {
      const Result<void *> memory = target->allocate_shared(bytes, *kind);
      return !memory && returns_null(memory.error()) ? nullptr : or_abort(*target, memory);
    }
    const Result<DevicePointer> memory = DataOperations{*target, {site}}.allocate(bytes);
    return !memory && returns_null(memory.error())
               ? nullptr
               : bytes_at(address_of(or_abort(*target, memory)));
  });
}

/// Any routine frees memory of any kind, since LLVM's runtime lets most pairs of them pass.
void release(const void *site, void *memory, int device, MemoryKind kind) noexcept {
  guarded([&] {
    if (memory == nullptr || is_parents(device))
      return;
    const DeviceUse target = target_of(device, Purpose::release);
    if (target == nullptr)
      std::free(memory);
    else if (target->shares({on_device(memory), 1}) ||
             (kind && !target->device().allocator.holds(on_device(memory))))
      or_abort(*target, target->release_shared(memory, kind.value_or(HostMemory::pinned)));
    else
      DataOperations{*target, {site}}.release(on_device(memory));
  });
}

/// One end of a copy.
struct End {
  LlvmDevice *target;
  HostAddress address;
};

/// LLVM's runtime leaves the source as the thread's GPU, unless only the destination is NVIDIA's.
void copy_between(LlvmDevice &to, LlvmDevice &from, const RectCopy &rect) {
  const bool is_one_driver = from.is_gpu() && to.info().vendor == from.info().vendor;
  using enum gangway::Attachment;
  PeerCopy peers({to, is_one_driver ? temporary : lasting}, {from, lasting});
  if (const Result<> copied = peers.run(rect); !copied)
    fail(peers.failed_device(), copied.error());
}

void copy(const void *site, End to, End from, size_t bytes) {
  if (to.target == nullptr && from.target == nullptr) {
    std::memmove(bytes_at(to.address), bytes_at(from.address), bytes);
  } else if (from.target == nullptr) {
    profile::note_item(to.target->number(), profile::Direction::up, bytes_at(from.address), bytes);
    DataOperations{*to.target, {site}}.upload(DevicePointer{to.address}, bytes_at(from.address),
                                              bytes);
  } else if (to.target == nullptr) {
    DataOperations{*from.target, {site}}.download(bytes_at(to.address), DevicePointer{from.address},
                                                  bytes);
    profile::note_item(from.target->number(), profile::Direction::down, bytes_at(to.address),
                       bytes);
  } else {
    ompt::Context tool{site};
    const ompt::Scope<ompt::DataOperation> operation(
        tool, {ompt::DataKind::from_device, from.address, from.target->number(), to.address,
               to.target->number(), bytes});
    if (to.target == from.target)
      or_abort(*to.target, to.target->device().transfers.copy(DevicePointer{to.address},
                                                              DevicePointer{from.address}, bytes));
    else
      copy_between(*to.target, *from.target,
                   Rectangles::linear(to.address, from.address, bytes)[0]);
  }
}

/// False, with nothing done, if it must be copied row by row. A tool can be told only of rows.
bool copy_at_once(LlvmDevice *to, LlvmDevice *from, const RectCopy &rect) {
  LlvmDevice *const target = to != nullptr ? to : from;
  if (target == nullptr || row_count(rect) == 1 || target->device().is_plain() ||
      ompt::is_watching() || (to == from && may_overlap(rect)))
    return false;
  if (to == from || to == nullptr || from == nullptr)
    return or_abort(*target, target->device().transfers.copy_rect(rect));
  copy_between(*to, *from, rect);
  return true;
}

void copy_rectangle(const void *site, LlvmDevice *to, LlvmDevice *from, RectCopy rect) {
  rect.to.is_on_device = to != nullptr;
  rect.from.is_on_device = from != nullptr;
  if (!copy_at_once(to, from, rect))
    for (size_t row = 0; row < row_count(rect); ++row)
      copy(site, {to, row_start(rect, rect.to, row)}, {from, row_start(rect, rect.from, row)},
           rect.row_bytes);
}

void *mapped_pointer(const void *pointer, int device, bool gives_address) {
  if (is_parents(device))
    return nullptr;
  const DeviceUse target = target_of(device, Purpose::query);
  if (target == nullptr)
    return const_cast<void *>(pointer);
  void *mapped = nullptr;
  if (MappingTable::Access table(target->table());
      const Mapping *mapping = table.find(host_address(pointer), 1))
    mapped = bytes_at(address_of(mapping->translate(host_address(pointer))));
  if (gives_address)
    or_abort(*target, target->device().transfers.await_uploads({&mapped, 1}));
  return mapped;
}

template <class Work>
void perform(AsTask as_task, Work work) {
  if (as_task)
    start_target_task(*as_task, [work = std::move(work)] { guarded(std::cref(work)); });
  else
    work();
}

int copy_bytes(const void *site, void *to, const void *from, size_t bytes, size_t to_offset,
               size_t from_offset, int to_device, int from_device, AsTask as_task) {
  return guarded([&] {
    if (bytes != 0 && (to == nullptr || from == nullptr))
      return refuse("Call to omp_target_memcpy with invalid arguments");
    perform(as_task, [=] {
      if (bytes != 0)
        copy(site, {target_of(to_device).get(), host_address(to) + to_offset},
             {target_of(from_device).get(), host_address(from) + from_offset}, bytes);
    });
    return 0;
  });
}

int copy_rect(const void *site, void *to, const void *from, size_t element, int dimensions,
              const size_t *volume, const size_t *to_offsets, const size_t *from_offsets,
              const size_t *to_extents, const size_t *from_extents, int to_device, int from_device,
              AsTask as_task) {
  return guarded([&] {
    // This asks how many dimensions there may be.
    if (to == nullptr && from == nullptr)
      return INT_MAX;
    if (to == nullptr || from == nullptr || element == 0 || dimensions < 1 || volume == nullptr ||
        to_offsets == nullptr || from_offsets == nullptr || to_extents == nullptr ||
        from_extents == nullptr)
      return refuse("Call to omp_target_memcpy_rect with invalid arguments");
    // The program's arrays may be gone when the task runs.
    std::optional<Rectangles> parts =
        Rectangles::of({host_address(to), false, to_offsets, to_extents},
                       {host_address(from), false, from_offsets, from_extents}, element,
                       {volume, static_cast<size_t>(dimensions)});
    if (!parts)
      return refuse("Call to omp_target_memcpy_rect with invalid arguments");
    perform(as_task, [=, all = *std::move(parts)] {
      const DeviceUse destination = target_of(to_device);
      const DeviceUse source = target_of(from_device);
      for (size_t index = 0; index < all.size(); ++index)
        copy_rectangle(site, destination.get(), source.get(), all[index]);
    });
    return 0;
  });
}

void *fill(void *memory, int value, size_t bytes, int device, AsTask as_task) {
  const auto work = [=] {
    if (memory == nullptr || bytes == 0)
      return;
    if (const DeviceUse target = target_of(device))
      or_abort(*target, target->device().transfers.fill(on_device(memory),
                                                        static_cast<unsigned char>(value), bytes));
    else
      std::memset(memory, value, bytes);
  };
  guarded([&] { perform(as_task, work); });
  return memory;
}

/// The devices' unique names, by number, with the host's last.
const std::vector<std::string> &device_identifiers() {
  static const auto *const identifiers = [] {
    auto made = std::make_unique<std::vector<std::string>>();
    for (int device = 0; device < device_count(); ++device)
      made->push_back(unique_id(device));
    made->emplace_back("HOST");
    return made.release();
  }();
  return *identifiers;
}

} // namespace

GANGWAY_LLVM_ENTRY(int, __tgt_get_num_devices)() { return guarded(device_count); }
GANGWAY_LLVM_ENTRY(int, omp_get_num_devices)() { return guarded(device_count); }
GANGWAY_LLVM_ENTRY(int, omp_get_device_num)() { return guarded(device_count); }
GANGWAY_LLVM_ENTRY(int, omp_get_initial_device)() { return guarded(device_count); }

#define MEMORY_KIND(allocator, releaser, kind)                                                     \
  GANGWAY_LLVM_ENTRY(void *, allocator)(size_t bytes, int device) {                                \
    return allocate(GANGWAY_CALL_SITE, bytes, device, kind);                                       \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(void, releaser)(void *memory, int device) {                                   \
    release(GANGWAY_CALL_SITE, memory, device, kind);                                              \
  }

MEMORY_KIND(omp_target_alloc, omp_target_free, std::nullopt)
MEMORY_KIND(llvm_omp_target_alloc_device, llvm_omp_target_free_device, std::nullopt)
MEMORY_KIND(llvm_omp_target_alloc_host, llvm_omp_target_free_host, HostMemory::pinned)
MEMORY_KIND(llvm_omp_target_alloc_shared, llvm_omp_target_free_shared, HostMemory::managed)

/// Only device code has dynamic shared memory.
GANGWAY_LLVM_ENTRY(void *, llvm_omp_target_dynamic_shared_alloc)() { return nullptr; }

GANGWAY_LLVM_ENTRY(void *, llvm_omp_target_lock_mem)(void *memory, size_t bytes, int device) {
  return guarded([&]() -> void * {
    if (memory == nullptr || bytes == 0 || bytes > ~host_address(memory))
      return nullptr;
    const DeviceUse target = target_of(device);
    if (target == nullptr)
      return memory;
    void *locked = or_abort(*target, target->device().pinned.lock(memory, bytes));
    if (locked == nullptr)
      print_routine_error("llvm_omp_target_lock_mem: only a part of the memory is locked already");
    return locked;
  });
}

GANGWAY_LLVM_ENTRY(void, llvm_omp_target_unlock_mem)(void *memory, int device) {
  guarded([&] {
    const DeviceUse target =
        memory != nullptr && !is_parents(device) ? target_of(device, Purpose::release) : nullptr;
    if (target != nullptr && !or_abort(*target, target->device().pinned.unlock(memory)))
      print_routine_error("llvm_omp_target_unlock_mem: the memory is not locked");
  });
}

GANGWAY_LLVM_ENTRY(int, omp_target_is_present)(const void *pointer, int device) {
  return guarded(
      [&] { return pointer != nullptr && mapped_pointer(pointer, device, false) != nullptr; });
}

GANGWAY_LLVM_ENTRY(void *, omp_get_mapped_ptr)(const void *pointer, int device) {
  return guarded([&] {
    const bool is_valid =
        pointer != nullptr && device >= initial_device && device <= device_count();
    return is_valid ? mapped_pointer(pointer, device, true) : nullptr;
  });
}

GANGWAY_LLVM_ENTRY(int, omp_target_is_accessible)(const void *pointer, size_t bytes, int device) {
  return guarded([&] {
    if (pointer == nullptr || device < initial_device || device > device_count())
      return false;
    const DeviceUse target = target_of(device, Purpose::query);
    return target == nullptr || target->is_accessible({on_device(pointer), bytes});
  });
}

GANGWAY_LLVM_ENTRY(int, omp_target_memcpy_async)
(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device,
 int from_device, int count, const Dependence *const *objects) {
  return copy_bytes(GANGWAY_CALL_SITE, to, from, bytes, to_offset, from_offset, to_device,
                    from_device, DependObjects{count, objects});
}

GANGWAY_LLVM_ENTRY(int, omp_target_memcpy)
(void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device,
 int from_device) {
  return copy_bytes(GANGWAY_CALL_SITE, to, from, bytes, to_offset, from_offset, to_device,
                    from_device, std::nullopt);
}

GANGWAY_LLVM_ENTRY(int, omp_target_memcpy_rect_async)
(void *to, const void *from, size_t element, int dimensions, const size_t *volume,
 const size_t *to_offsets, const size_t *from_offsets, const size_t *to_extents,
 const size_t *from_extents, int to_device, int from_device, int count,
 const Dependence *const *objects) {
  return copy_rect(GANGWAY_CALL_SITE, to, from, element, dimensions, volume, to_offsets,
                   from_offsets, to_extents, from_extents, to_device, from_device,
                   DependObjects{count, objects});
}

GANGWAY_LLVM_ENTRY(int, omp_target_memcpy_rect)
(void *to, const void *from, size_t element, int dimensions, const size_t *volume,
 const size_t *to_offsets, const size_t *from_offsets, const size_t *to_extents,
 const size_t *from_extents, int to_device, int from_device) {
  return copy_rect(GANGWAY_CALL_SITE, to, from, element, dimensions, volume, to_offsets,
                   from_offsets, to_extents, from_extents, to_device, from_device, std::nullopt);
}

GANGWAY_LLVM_ENTRY(void *, omp_target_memset_async)
(void *memory, int value, size_t bytes, int device, int count, const Dependence *const *objects) {
  return fill(memory, value, bytes, device, DependObjects{count, objects});
}

GANGWAY_LLVM_ENTRY(void *, omp_target_memset)(void *memory, int value, size_t bytes, int device) {
  return fill(memory, value, bytes, device, std::nullopt);
}

GANGWAY_LLVM_ENTRY(int, omp_target_associate_ptr)
(const void *host, const void *memory, size_t bytes, size_t offset, int device) {
  ompt::Context tool{GANGWAY_CALL_SITE};
  return guarded([&] {
    if (host == nullptr || memory == nullptr || bytes == 0)
      return refuse("Call to omp_target_associate_ptr with invalid arguments");
    const DeviceUse target = target_of(device);
    if (device != initial_device)
      require_real_device(device, "omp_target_associate_ptr");
    if (target == nullptr)
      return refuse("omp_target_associate_ptr: no association possible on the host");
    const HostAddress begin = host_address(host);
    const DevicePointer place = on_device(memory) + offset;
    MappingTable::Access table(target->table());
    if (const Mapping *other = table.find(begin, bytes))
      return other->begin == begin && other->size == bytes && other->device == place
                 ? 0
                 : refuse("Not allowed to re-associate a different device ptr+offset with the "
                          "same host ptr");
    const ompt::Scope<ompt::DataOperation> operation(
        tool, {ompt::DataKind::associate, begin, ompt::DataOperation::host, address_of(place),
               target->number(), bytes});
    table.insert({begin, begin, bytes, place, Mapping::infinite});
    return 0;
  });
}

GANGWAY_LLVM_ENTRY(int, omp_target_disassociate_ptr)(const void *host, int device) {
  ompt::Context tool{GANGWAY_CALL_SITE};
  return guarded([&] {
    const DeviceUse target = target_of(device);
    if (target == nullptr)
      return refuse("omp_target_disassociate_ptr: no association possible on the host");
    MappingTable::Access table(target->table());
    const Mapping *mapping = table.find(host_address(host), 0);
    if (mapping == nullptr || mapping->begin != host_address(host))
      return refuse("Association not found");
    if (mapping->hold_count != 0)
      return refuse("Trying to disassociate a pointer with a non-zero hold reference count");
    if (mapping->block || mapping->is_global)
      return refuse(
          "Trying to disassociate a pointer which was not mapped via omp_target_associate_ptr");
    const ompt::Scope<ompt::DataOperation> operation(
        tool, {ompt::DataKind::disassociate, mapping->begin, ompt::DataOperation::host, 0,
               target->number(), 0});
    table.erase(*mapping);
    return 0;
  });
}

GANGWAY_LLVM_ENTRY(const char *, omp_get_uid_from_device)(int device) {
  return guarded([&]() -> const char * {
    const std::vector<std::string> &identifiers = device_identifiers();
    if (device == initial_device)
      return identifiers.back().c_str();
    return device >= 0 && device < std::ssize(identifiers) ? identifiers[device].c_str() : nullptr;
  });
}

GANGWAY_LLVM_ENTRY(int, omp_get_device_from_uid)(const char *identifier) {
  return guarded([&] {
    const std::vector<std::string> &identifiers = device_identifiers();
    for (int device = 0; identifier != nullptr && device < std::ssize(identifiers); ++device)
      if (identifiers[device] == identifier)
        return device;
    return invalid_device;
  });
}

GANGWAY_LLVM_ENTRY(int, __tgt_print_device_info)(std::int64_t device) {
  return guarded([&] {
    const DeviceUse target = find_target(device, Purpose::query);
    if (target == nullptr)
      return false;
    const DeviceInfo &info = target->device().info();
    std::fputs(fmt::format("    Device Number      {}\n    Device Name        {}\n"
                           "    Architecture       {}\n    Global Memory Size {} bytes\n"
                           "    Multiprocessors    {}\n",
                           target->number(), info.name, info.architecture, info.memory_bytes,
                           info.multiprocessors)
                   .c_str(),
               stdout);
    return true;
  });
}

GANGWAY_LLVM_ENTRY(void, ompx_dump_mapping_tables)() {
  guarded([] {
    static constexpr SourceLocation here{{}, ";libomptarget;libomptarget;0;0;;"};
    for (int device = 0; device < device_count(); ++device)
      if (const DeviceUse target = find_target(device, Purpose::query))
        print_table(stdout, device, MappingTable::Access(target->table()), &here);
  });
}

} // namespace gangway::llvm
