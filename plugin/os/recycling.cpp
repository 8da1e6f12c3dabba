#include "plugin/os/recycling.hpp"

#include <pthread.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <new>
#include <optional>
#include <utility>

namespace gangway::recycling {
namespace {

/// Blocks come in powers of two, from 32 bytes to 4 MiB. Larger ones are not kept.
constexpr std::size_t smallest = 32;
constexpr std::size_t sizes = 18;
/// A thread keeps this much of each size, and at least this many blocks.
constexpr std::size_t kept_bytes = 256 << 10;
constexpr std::size_t kept_blocks = 3;

struct Idle {
  Idle *next;
};

/// Lets AddressSanitizer see a use of an idle block, or of more than was asked for.
void *open_only(void *block, [[maybe_unused]] std::size_t bytes,
                [[maybe_unused]] std::size_t block_bytes) {
#ifdef __SANITIZE_ADDRESS__
  __asan_poison_memory_region(block, block_bytes);
  __asan_unpoison_memory_region(block, bytes);
#endif
  return block;
}

struct Shelf {
  Idle *first;
  /// How many more blocks it takes. A shelf that is not yet or no longer in use has no room.
  std::size_t room;
};

struct Store {
  std::array<Shelf, sizes + 1> shelves;
  bool was_opened;
};
/// One for each thread, so that constructs on different threads share no lock, and a `malloc` that
/// the program has replaced or instrumented sees no call from a warm one.
thread_local constinit Store store{};

void close_store(void *) {
  for (Shelf &shelf : store.shelves) {
    while (shelf.first != nullptr)
      ::operator delete(std::exchange(shelf.first, shelf.first->next));
    shelf.room = 0;
  }
}

/// Through a key: to register a thread-local destructor takes the loader's lock, whose holder may
/// be a library's constructor that waits for a lock of our caller's.
void open_store() {
  static const std::optional<pthread_key_t> key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    return pthread_key_create(&made, close_store) == 0 ? std::optional(made) : std::nullopt;
  }();
  if (key && pthread_setspecific(*key, &store) == 0)
    for (std::size_t index = 0; index < sizes; ++index)
      store.shelves[index].room = std::max(kept_blocks, kept_bytes / (smallest << index));
}

std::size_t index_for(std::size_t bytes) {
  return std::min<std::size_t>(std::bit_width((std::max(bytes, smallest) - 1) / smallest), sizes);
}

} // namespace

void *take(std::size_t bytes) {
  const std::size_t index = index_for(bytes);
  Shelf &shelf = store.shelves[index];
  if (!std::exchange(store.was_opened, true))
    open_store();
  if (shelf.first == nullptr)
    return ::operator new(index < sizes ? smallest << index : bytes);
  ++shelf.room;
  return open_only(std::exchange(shelf.first, shelf.first->next), bytes, smallest << index);
}

void give_back(void *memory, std::size_t bytes) noexcept {
  const std::size_t index = index_for(bytes);
  Shelf &shelf = store.shelves[index];
  if (shelf.room == 0) {
    ::operator delete(memory);
    return;
  }
  --shelf.room;
  shelf.first = ::new (open_only(memory, sizeof(Idle), smallest << index)) Idle{shelf.first};
}

} // namespace gangway::recycling
