#include "simulator/engine/address_space.hpp"

#include "formats/values.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cstring>
#include <fstream>

namespace gangway::simulator {
namespace {

/// Each cell starts with a gap, which also keeps addresses from being better aligned than promised.
constexpr std::uint64_t gap = 256;
/// Smaller cells are cut from slabs of this size. Larger ones get their junk by mapping a file of
/// this size privately, so that pages which nobody writes cost no memory.
constexpr std::uint64_t tile = std::uint64_t{1} << 20;
/// A process may have only some 65,000 mappings, so a cell of many tiles gets larger ones.
constexpr std::uint64_t large_tile = 16 * tile;
constexpr std::uint64_t most_small_tiles = 256;
constexpr std::uint64_t largest_allocation = 16384 * large_tile;

constexpr std::uint64_t page = 4096;

std::uint64_t capacity_for(std::uint64_t size) { return std::bit_ceil(size + gap); }

/// An alias takes whole pages, with one to spare for overruns to land in.
std::uint64_t alias_capacity_for(std::uint64_t size) { return std::bit_ceil(size + 2 * page); }

const char *noun_for(MemoryKind kind) {
  switch (kind) {
  case MemoryKind::device: return "a device allocation";
  case MemoryKind::global: return "a device variable";
  case MemoryKind::constant: return "a constant variable";
  case MemoryKind::heap: return "a block from the device's malloc";
  case MemoryKind::managed: return "managed memory";
  case MemoryKind::pinned:
  case MemoryKind::registered:
  case MemoryKind::aliased: break;
  }
  return "pinned host memory";
}

/// Gives back a large cell's pages and mappings. It stays accessible, since a running kernel may
/// not yet know that it was freed.
void discard(std::byte *cell, std::uint64_t capacity) {
  if (mmap(cell, capacity, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
    madvise(cell, capacity, MADV_DONTNEED);
}

constexpr int junk_seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW;

/// The program may have closed the descriptor, and have got its number for a file of its own.
bool is_junk_file(int file, std::uint64_t bytes) {
  struct stat status{};
  return file >= 0 && fcntl(file, F_GET_SEALS) == junk_seals && fstat(file, &status) == 0 &&
         status.st_size == static_cast<off_t>(bytes);
}

int create_junk_file(std::uint64_t bytes) {
  const int file = memfd_create("gangway-junk", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0)
    return -1;
  const std::vector<unsigned char> junk(bytes, junk_byte);
  if (write(file, junk.data(), junk.size()) == static_cast<ssize_t>(junk.size()) &&
      fcntl(file, F_ADD_SEALS, junk_seals) == 0)
    return file;
  close(file);
  return -1;
}

} // namespace

std::optional<AddressSpace::Cell> AddressSpace::take_cell(bool on_host, std::uint64_t capacity) {
  SizeClass &size_class = size_classes_[{on_host, capacity}];
  if (size_class.quarantine.size() > (capacity < tile ? 32UZ : 4UZ) * (watcher_ ? 16 : 1)) {
    const Cell cell = size_class.quarantine.front();
    size_class.quarantine.pop_front();
    return cell;
  }
  if (size_class.unused.empty()) {
    const std::uint64_t size = std::max(capacity, tile);
    const std::uint64_t to_backing = on_host ? 0 : size;
    void *pages = mmap(nullptr, size + to_backing, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
      return std::nullopt;
    if (capacity < tile &&
        mprotect(static_cast<std::byte *>(pages) + to_backing, size, PROT_READ | PROT_WRITE) != 0) {
      munmap(pages, size + to_backing);
      return std::nullopt;
    }
    const auto start = reinterpret_cast<std::uint64_t>(pages);
    if (!on_host)
      device_pages_[start] = size;
    for (std::uint64_t end = size; end > 0; end -= capacity)
      size_class.unused.push_back({start + end - capacity, to_backing});
  }
  const Cell cell = size_class.unused.back();
  size_class.unused.pop_back();
  return cell;
}

bool AddressSpace::fill_with_junk(std::byte *cell, std::uint64_t bytes, std::uint64_t capacity) {
  if (capacity < tile) {
    std::memset(cell, junk_byte, bytes);
    return true;
  }
  const std::uint64_t step = bytes > most_small_tiles * tile ? large_tile : tile;
  int &file = junk_files_[step == tile ? 0 : 1];
  if (!is_junk_file(file, step))
    file = create_junk_file(step);
  for (std::uint64_t offset = 0; offset < bytes; offset += step)
    if (mmap(cell + offset, step, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
             file, 0) == MAP_FAILED)
      return false;
  return true;
}

std::optional<Range> AddressSpace::allocate(MemoryKind kind, const void *owner,
                                            std::uint64_t size) {
  if (size > largest_allocation)
    return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const bool on_host = kind >= MemoryKind::pinned;
  const std::uint64_t capacity = capacity_for(size);
  const std::optional<Cell> cell = take_cell(on_host, capacity);
  if (!cell)
    return std::nullopt;
  const Range range{cell->start + gap, size, cell->to_backing, kind, owner};
  if (!fill_with_junk(range.backing(cell->start), size + gap, capacity)) {
    size_classes_[{on_host, capacity}].unused.push_back(*cell);
    return std::nullopt;
  }
  live_[range.start] = range;
  return range;
}

bool AddressSpace::register_host_memory(const void *owner, std::uint64_t start,
                                        std::uint64_t size) {
  const std::scoped_lock lock(mutex_);
  if (auto after = live_.lower_bound(start + size); after != live_.begin()) {
    const Range &last = std::prev(after)->second;
    if (last.start + last.size > start)
      return false;
  }
  live_[start] = {start, size, 0, MemoryKind::registered, owner};
  return true;
}

std::optional<Range> AddressSpace::alias_host_memory(const void *owner, std::uint64_t start,
                                                     std::uint64_t size) {
  if (size > largest_allocation)
    return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const std::optional<Cell> cell = take_cell(false, alias_capacity_for(size));
  if (!cell)
    return std::nullopt;
  const std::uint64_t alias = cell->start + start % page;
  alias_cells_[alias] = *cell;
  return live_[alias] = {alias, size, start - alias, MemoryKind::aliased, owner};
}

void AddressSpace::release_locked(const Range &range) {
  generation_.fetch_add(1, std::memory_order_release);
  if (watcher_)
    watcher_(range);
  if (range.kind == MemoryKind::registered)
    return;
  if (range.kind == MemoryKind::aliased) {
    size_classes_[{false, alias_capacity_for(range.size)}].quarantine.push_back(
        alias_cells_.extract(range.start).mapped());
    return;
  }
  const std::uint64_t capacity = capacity_for(range.size);
  const Cell cell{range.start - gap, range.to_backing};
  if (capacity >= tile)
    discard(range.backing(cell.start), capacity);
  size_classes_[{range.on_host(), capacity}].quarantine.push_back(cell);
}

void AddressSpace::release(std::uint64_t start) {
  const std::scoped_lock lock(mutex_);
  if (const auto node = live_.extract(start))
    release_locked(node.mapped());
}

void AddressSpace::release_all(const void *owner) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(live_, [&](const auto &entry) {
    if (entry.second.owner != owner)
      return false;
    const Range &range = entry.second;
    release_locked(range);
    const std::uint64_t capacity = capacity_for(range.size);
    if (range.kind == MemoryKind::pinned && capacity >= page) {
      size_classes_[{true, capacity}].quarantine.pop_back();
      mprotect(range.backing(range.start - gap), capacity, PROT_NONE);
    }
    return true;
  });
}

std::optional<Range> AddressSpace::find(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto after = live_.upper_bound(address);
  if (after == live_.begin() || !std::prev(after)->second.holds(address, 1))
    return std::nullopt;
  return std::prev(after)->second;
}

bool AddressSpace::is_device_address(std::uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto after = device_pages_.upper_bound(address);
  return after != device_pages_.begin() &&
         address - std::prev(after)->first < std::prev(after)->second;
}

std::string AddressSpace::describe(std::uint64_t address) const {
  const bool is_on_device = is_device_address(address);
  const std::scoped_lock lock(mutex_);
  const auto after = live_.upper_bound(address);
  if (after != live_.begin()) {
    const Range &range = std::prev(after)->second;
    const std::uint64_t offset = address - range.start;
    if (offset <
        (range.kind == MemoryKind::registered ? range.size : capacity_for(range.size) - gap / 2))
      return fmt::format("at offset {} of {} of {}", offset, noun_for(range.kind),
                         formats::format_size(range.size));
  }
  if (after != live_.end() && after->first - address <= gap)
    return fmt::format("{} before {} of {}", formats::format_size(after->first - address),
                       noun_for(after->second.kind), formats::format_size(after->second.size));
  if (is_on_device)
    return "in device memory that was freed or never allocated";
  if (address < 4096)
    return "through a null pointer";
  if (address - (junk_word - 0x100000) < 0x200000)
    return "through a pointer that was read from uninitialised device memory";
  if (find_host_mapping(address))
    return "in host memory that is not mapped to the device";
  return "in no memory of the host or the device";
}

void zero_fill(std::byte *bytes, std::uint64_t count) {
  constexpr std::uint64_t large = std::uint64_t{4} << 20;
  if (count >= large) {
    const auto host_page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    const std::uint64_t before = -reinterpret_cast<std::uint64_t>(bytes) % host_page;
    const std::uint64_t pages = (count - before) / host_page * host_page;
    if (mmap(bytes + before, pages, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED) {
      std::memset(bytes, 0, before);
      bytes += before + pages;
      count -= before + pages;
    }
  }
  std::memset(bytes, 0, count);
}

std::optional<HostMapping> find_host_mapping(std::uint64_t address) {
  std::ifstream listing("/proc/self/maps");
  for (std::string line; std::getline(listing, line);) {
    char *rest = nullptr;
    const std::uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    const std::uint64_t end = std::strtoull(rest + 1, &rest, 16);
    if (address >= start && address < end && rest[1] == 'r')
      return HostMapping{start, end - start, rest[2] == 'w'};
  }
  return std::nullopt;
}

bool is_host_memory(std::uint64_t start, std::uint64_t bytes, bool writable) {
  if (start + bytes < start)
    return false;
  for (std::uint64_t next = start; next < start + bytes;) {
    const std::optional<HostMapping> mapping = find_host_mapping(next);
    if (!mapping || (writable && !mapping->writable))
      return false;
    next = mapping->start + mapping->size;
  }
  return true;
}

} // namespace gangway::simulator
