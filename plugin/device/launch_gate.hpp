#pragma once

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>

namespace gangway {

struct Kernel;

/// Device variables that a kernel sets for itself, and that other kernels set too.
struct SharedState {
  /// Null if there are none.
  const void *owner = nullptr;
  /// Kernels with the same setting write the same values. 0 is the same as no other.
  std::uint64_t setting = 0;
};

/// A launch that waits at the gate or is inside it. It lives on the launching thread's stack.
struct PendingLaunch {
  /// Null for one who needs the device to have no kernel at all.
  Kernel *kernel = nullptr;
  SharedState state;
  std::size_t scratch_bytes = 0;
  bool may_borrow = true;
  /// The kernel may use up what all kernels share, such as the device's heap.
  bool runs_alone = false;
  /// The kernel runs alone, and waits for the host, which may need any lock of the program's.
  bool needs_host = false;
  bool in_background = false;

  /// Another has the device's own scratch memory, so this one must take its from the pool.
  bool borrows = false;
  bool is_inside = false;
  bool is_launched = false;
  /// Other work came while it was inside.
  bool was_overlapped = false;
};

/// Decides which kernels of one device may be in progress at once, and lets the others in as they
/// came. Owned by one Device, whose lock every call needs.
class LaunchGate {
public:
  static constexpr std::size_t most_kernels = 8;

  /// `loan_limit` bounds the scratch memory that is borrowed at any time.
  LaunchGate(std::size_t capacity, std::uint64_t loan_limit);

  /// May wait, with the lock released.
  void enter(std::unique_lock<std::mutex> &lock, PendingLaunch &pending);
  void leave(PendingLaunch &pending);
  /// Tells those inside that other work has come.
  void announce();

  /// Brackets a driver call that waits for all running kernels. False, and the call must be left
  /// out, while one of them needs the host: the caller may hold a lock that the answer needs.
  bool begin_device_wait();
  void end_device_wait();

  std::span<PendingLaunch *const> inside() const { return {inside_.data(), count_}; }

  bool has_background_kernel() const {
    return std::ranges::any_of(inside(), &PendingLaunch::in_background);
  }

private:
  struct Waiter {
    std::condition_variable turn;
    Waiter *next = nullptr;
  };

  void wake_first() const {
    if (first_waiter_ != nullptr)
      first_waiter_->turn.notify_one();
  }
  bool admits(PendingLaunch &pending) const;

  const std::size_t capacity_;
  const std::uint64_t loan_limit_;
  std::array<PendingLaunch *, most_kernels> inside_{};
  std::size_t count_ = 0;
  int device_waits_ = 0;
  /// The waiters, in order of arrival. Only the first is woken, so many cost no more than few.
  Waiter *first_waiter_ = nullptr;
  Waiter *last_waiter_ = nullptr;
};

} // namespace gangway
