#include "plugin/llvm/constructs.hpp"

#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/os/thread_pool.hpp"

#include <algorithm>
#include <condition_variable>
#include <memory>

namespace gangway::llvm {
namespace {

/// The team's first thread takes no tasks, and one more must stay free.
constexpr int reserved_threads = 2;
/// How many of libomp's threads are staying with a region.
std::atomic<int> threads_held{0};
/// How many regions libomp is polling.
std::atomic<int> regions_passed{0};

/// A region with its own copy of the compiler's arrays.
class PassedRegion {
public:
  PassedRegion(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request)
      : target_(begin_use(target)), request_(request), location_(clauses.location),
        bases_(copy(clauses.bases, clauses)), begins_(copy(clauses.begins, clauses)),
        names_(copy(clauses.names, clauses)), mappers_(copy(clauses.mappers, clauses)),
        sizes_(copy(clauses.sizes, clauses)), types_(copy(clauses.types, clauses)) {}

  static void *operator new(std::size_t bytes) { return recycling::take(bytes); }
  static void operator delete(void *memory) { recycling::give_back(memory, sizeof(PassedRegion)); }

  void run() {
    run_region(*target_,
               {static_cast<std::int32_t>(bases_.size()), bases_.data(), begins_.data(),
                sizes_.data(), types_.data(), names_.empty() ? nullptr : names_.data(),
                mappers_.empty() ? nullptr : mappers_.data(), location_},
               request_);
    target_.reset();
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    ended_.notify_one();
  }

  /// Sleeps until the region has ended, or until the polling thread should look for other tasks.
  /// One round of polls takes a small part of the time that the regions have taken so far.
  bool await_end_briefly() {
    using namespace std::chrono_literals;
    const Clock::duration round = std::min<Clock::duration>((Clock::now() - start_) / 16, 1ms);
    std::unique_lock lock(mutex_);
    return ended_.wait_for(lock, std::max<Clock::duration>(round / regions_passed.load(), 1us),
                           [&] { return has_ended_; });
  }

private:
  using Clock = std::chrono::steady_clock;

  template <class T>
  static recycling::Vector<T> copy(const T *array, const Clauses &clauses) {
    return {array, array != nullptr ? array + clauses.count : array};
  }

  DeviceUse target_;
  const LaunchRequest request_;
  const SourceLocation *const location_;
  recycling::Vector<void *> bases_;
  recycling::Vector<void *> begins_;
  recycling::Vector<void *> names_;
  recycling::Vector<void *> mappers_;
  const recycling::Vector<std::int64_t> sizes_;
  const recycling::Vector<std::int64_t> types_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
};

bool can_leave_thread(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request) {
  const auto count = static_cast<std::size_t>(clauses.count);
  // libomp looks for the polling function once, and may have started before a library brought it.
  // A tool expects a region's callbacks in its task.
  return target.is_gpu() && !target.device().is_plain() && !ompt::is_watching() &&
         image::is_in_executable(request.region_id) &&
         std::ranges::none_of(std::span(clauses.bases, count), is_on_own_stack) &&
         std::ranges::none_of(std::span(clauses.begins, count), is_on_own_stack);
}

void run_passed(PassedRegion *region) {
  guarded([&] { region->run(); });
}

bool pass_on(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request) {
  auto *const threads = process_thread_pool<PassedRegion *, run_passed>();
  void **const handle = handle_of_present_task();
  if (handle == nullptr || *handle != nullptr || threads == nullptr ||
      !can_leave_thread(target, clauses, request))
    return false;
  auto region = std::make_unique<PassedRegion>(target, clauses, request);
  if (!threads->submit(region.get()))
    return false;
  ++regions_passed;
  *handle = region.release();
  return true;
}

} // namespace

void run_nowait_region(LlvmDevice &target, const Clauses &clauses, const LaunchRequest &request) {
  const int held = ++threads_held;
  if (held == 1 || held <= threads_in_team() - reserved_threads ||
      !pass_on(target, clauses, request))
    run_region(target, clauses, request);
  --threads_held;
}

void poll_nowait_region(void *&handle) {
  auto *const region = static_cast<PassedRegion *>(handle);
  if (region == nullptr || !region->await_end_briefly())
    return;
  --regions_passed;
  handle = nullptr;
  const std::unique_ptr<PassedRegion> ended(region);
}

} // namespace gangway::llvm
