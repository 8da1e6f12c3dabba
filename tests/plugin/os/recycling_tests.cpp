#include "plugin/os/recycling.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <thread>

namespace gangway::recycling {
namespace {

std::size_t heap_bytes() {
  // A sanitizer has a heap of its own.
  if (void *const count = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes"))
    return reinterpret_cast<std::size_t (*)()>(count)();
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(Recycling, ABlockHoldsWhatWasAskedFor) {
  for (std::size_t power = 1; power <= 16 << 20; power *= 2)
    for (const std::size_t bytes : {power - 1, power, power + 1}) {
      void *memory = take(bytes);
      EXPECT_GE(malloc_usable_size(memory), bytes);
      give_back(memory, bytes);
    }
}

TEST(Recycling, AThreadKeepsLittleAndNothingAfterItsEnd) {
  std::thread([] { Vector<int>(1).clear(); }).join(); // glibc sets up an arena
  const std::size_t before = heap_bytes();
  std::thread([&] {
    {
      Map<int, String> many;
      for (int key = 0; key < 100'000; ++key)
        many.emplace(key, String(100, 'x'));
      EXPECT_GT(heap_bytes(), before + (10 << 20));
    }
    EXPECT_GT(heap_bytes(), before + (256 << 10));
    EXPECT_LT(heap_bytes(), before + (1 << 20));
  }).join();
  EXPECT_LT(heap_bytes(), before + (16 << 10));
}

TEST(Recycling, ItWorksInAThreadsLastDestructor) {
  struct Last {
    ~Last() { EXPECT_EQ(Vector<char>(1 << 20, 'x').back(), 'x'); }
  };
  std::thread([] { Vector<int>(1).clear(); }).join();
  const std::size_t before = heap_bytes();
  std::thread([] {
    thread_local const Last last;
    Vector<char>(1 << 20).clear();
  }).join();
  EXPECT_LT(heap_bytes(), before + (16 << 10));
}

} // namespace
} // namespace gangway::recycling
