#include "plugin/os/parallel_copy.hpp"

#include "plugin/os/forks.hpp"
#include "plugin/os/mpi_job.hpp"
#include "plugin/os/threads.hpp"

#include <sched.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

namespace gangway {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t part_bytes = 256 << 10;
/// The next job of a large copy comes within about this time, and waking a thread takes as long.
constexpr auto spin_time = 100us;

std::array<std::atomic<bool>, CPU_SETSIZE> allowed_cores;

/// The allowed cores, and the cores of all of the process's threads. OpenMP may have bound the
/// calling thread to one, and the mask that the process began with is no longer to be had.
const cpu_set_t &usable_cores() {
  static const cpu_set_t cores = [] {
    cpu_set_t all{};
    for (int core = 0; core < CPU_SETSIZE; ++core)
      if (allowed_cores[core])
        CPU_SET(core, &all);
    std::error_code error;
    for (std::filesystem::directory_iterator thread("/proc/self/task", error), end;
         !error && thread != end; thread.increment(error)) {
      const auto id =
          static_cast<pid_t>(std::strtol(thread->path().filename().c_str(), nullptr, 10));
      if (cpu_set_t own; sched_getaffinity(id, sizeof own, &own) == 0)
        CPU_OR(&all, &all, &own);
    }
    return all;
  }();
  return cores;
}

std::size_t cores_of_own() {
  const auto cores = static_cast<std::size_t>(CPU_COUNT(&usable_cores()));
  // If the host has too few cores to give each rank that many, the ranks share them.
  const std::size_t ranks = mpi::local_size();
  return cores * ranks > std::thread::hardware_concurrency() ? cores / ranks : cores;
}

void copy_with(Stores stores, std::byte *to, const std::byte *from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __x86_64__
  if (stores == Stores::non_temporal) {
    // Only whole cache lines bypass the cache at full speed.
    constexpr std::size_t line = 64;
    done = std::min(bytes, -reinterpret_cast<std::uintptr_t>(to) % line);
    std::memcpy(to, from, done);
    for (const std::size_t end = bytes - (bytes - done) % line; done != end;
         done += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + done)));
    _mm_sfence();
  }
#else
  static_cast<void>(stores);
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace

struct ParallelCopy::Job {
  std::byte *to;
  const std::byte *from;
  std::size_t bytes;
  Stores stores;
  /// The bytes that threads have taken, and those that they have copied.
  std::size_t taken = 0;
  std::size_t copied = 0;
};

void ParallelCopy::allow_cores(std::span<const int> cores) {
  for (const int core : cores)
    if (core >= 0 && core < CPU_SETSIZE)
      allowed_cores[core] = true;
}

ParallelCopy *ParallelCopy::of_process() {
  static const pid_t process = process_id();
  if (process != process_id())
    return nullptr;
  static ParallelCopy *const shared = [] {
    ParallelCopy *const made = std::make_unique<ParallelCopy>().release();
    for (const std::size_t wanted = std::min(most_threads, cores_of_own());
         made->threads_ < wanted && start_own_thread("gangway-copy", work, made);)
      ++made->threads_;
    return made;
  }();
  return shared->threads_ > 1 ? shared : nullptr;
}

void *ParallelCopy::work(void *self) {
  ParallelCopy &shared = *static_cast<ParallelCopy *>(self);
  sched_setaffinity(0, sizeof(cpu_set_t), &usable_cores());
  // A fault in the program's memory must reach its handler, as on the calling thread.
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);

  for (std::unique_lock lock(shared.mutex_);; lock.lock()) {
    shared.has_job_.wait(lock, [&] { return !shared.jobs_.empty(); });
    while (!shared.jobs_.empty())
      shared.copy_part(lock, *shared.jobs_.front());
    const std::size_t seen = shared.jobs_added_;
    lock.unlock();
    for (const auto end = std::chrono::steady_clock::now() + spin_time;
         shared.jobs_added_ == seen && std::chrono::steady_clock::now() < end;)
      std::this_thread::yield();
  }
}

void ParallelCopy::copy_part(std::unique_lock<std::mutex> &lock, Job &job) {
  const std::size_t offset = job.taken;
  const std::size_t bytes = std::min(part_bytes, job.bytes - offset);
  job.taken += bytes;
  if (job.taken == job.bytes)
    std::erase(jobs_, &job);
  lock.unlock();
  copy_with(job.stores, job.to + offset, job.from + offset, bytes);
  lock.lock();
  job.copied += bytes;
  if (job.copied == job.bytes)
    has_finished_.notify_all();
}

void ParallelCopy::copy(void *to, const void *from, std::size_t bytes, Stores stores) {
  if (bytes == 0)
    return;
  Job job{static_cast<std::byte *>(to), static_cast<const std::byte *>(from), bytes, stores};
  std::unique_lock lock(mutex_);
  jobs_.push_back(&job);
  ++jobs_added_;
  has_job_.notify_all();
  while (job.taken != bytes)
    copy_part(lock, job);
  has_finished_.wait(lock, [&] { return job.copied == bytes; });
}

} // namespace gangway
