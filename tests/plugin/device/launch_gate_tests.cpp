#include "plugin/device/device.hpp"

#include <gtest/gtest.h>

#include <future>
#include <list>
#include <set>
#include <thread>

namespace gangway {
namespace {

class Entering : public ::testing::Test {
protected:
  void TearDown() override {
    for (PendingLaunch &pending : launches_) {
      while (!is_inside(pending) && !left_.contains(&pending))
        std::this_thread::yield();
      leave(pending);
    }
  }

  /// Returns once it is inside, or waits its turn.
  PendingLaunch &arrive(const PendingLaunch &wanted) {
    PendingLaunch &pending = launches_.emplace_back(wanted);
    std::promise<void> has_lock;
    const std::future<void> started = has_lock.get_future();
    threads_.emplace_back([this, &pending, has_lock = std::move(has_lock)]() mutable {
      std::unique_lock lock(mutex_);
      has_lock.set_value();
      gate_.enter(lock, pending);
    });
    started.wait();
    const std::scoped_lock lock(mutex_);
    return pending;
  }

  bool is_inside(const PendingLaunch &pending) {
    const std::scoped_lock lock(mutex_);
    return pending.is_inside;
  }

  void leave(PendingLaunch &pending) {
    const std::scoped_lock lock(mutex_);
    gate_.leave(pending);
    left_.insert(&pending);
  }

  bool begin_device_wait() {
    const std::scoped_lock lock(mutex_);
    return gate_.begin_device_wait();
  }

  void end_device_wait() {
    const std::scoped_lock lock(mutex_);
    gate_.end_device_wait();
  }

  Kernel kernel;
  const int image = 0;
  const int other_image = 0;

private:
  std::mutex mutex_;
  LaunchGate gate_{4, 1000};
  std::list<PendingLaunch> launches_;
  std::set<const PendingLaunch *> left_;
  std::vector<std::jthread> threads_;
};

TEST_F(Entering, KernelsOfOneImageOverlapOnlyWithTheSameSetting) {
  EXPECT_TRUE(is_inside(arrive({&kernel, {&image, 7}})));
  EXPECT_TRUE(is_inside(arrive({&kernel, {&image, 7}})));
  EXPECT_TRUE(is_inside(arrive({&kernel, {&other_image, 8}})));
  EXPECT_FALSE(is_inside(arrive({&kernel, {&image, 8}})));
}

TEST_F(Entering, AnUnknownSettingIsLikeNoOther) {
  EXPECT_TRUE(is_inside(arrive({&kernel, {&image, 0}})));
  EXPECT_FALSE(is_inside(arrive({&kernel, {&image, 0}})));
}

TEST_F(Entering, NobodyOvertakes) {
  EXPECT_TRUE(is_inside(arrive({&kernel, {&image, 7}})));
  EXPECT_FALSE(is_inside(arrive({&kernel, {&image, 8}})));
  EXPECT_FALSE(is_inside(arrive({&kernel, {&image, 7}})));
}

TEST_F(Entering, NoMoreThanItsCapacity) {
  for (int count = 0; count < 4; ++count)
    EXPECT_TRUE(is_inside(arrive({&kernel})));
  EXPECT_FALSE(is_inside(arrive({&kernel})));
}

TEST_F(Entering, OneHasTheDevicesScratchAndTheOthersBorrowWithinTheLimit) {
  EXPECT_FALSE(arrive({&kernel, {}, 5000}).borrows);
  const PendingLaunch &second = arrive({&kernel, {}, 600});
  EXPECT_TRUE(is_inside(second) && second.borrows);
  EXPECT_FALSE(is_inside(arrive({&kernel, {}, 401})));
}

TEST_F(Entering, OneWhoWasRefusedALoanWaits) {
  arrive({&kernel, {}, 10});
  EXPECT_FALSE(is_inside(arrive({&kernel, {}, 10, /*may_borrow=*/false})));
}

TEST_F(Entering, AKernelThatRunsAloneMeetsNoOther) {
  PendingLaunch &first = arrive({.kernel = &kernel, .runs_alone = true});
  EXPECT_FALSE(is_inside(arrive({&kernel})));
  leave(first);
  EXPECT_FALSE(is_inside(arrive({.kernel = &kernel, .runs_alone = true})));
}

TEST_F(Entering, NobodyWaitsForTheDeviceWhileAKernelNeedsTheHost) {
  PendingLaunch &first = arrive({.kernel = &kernel, .needs_host = true});
  EXPECT_FALSE(begin_device_wait());
  leave(first);
  ASSERT_TRUE(begin_device_wait());
  EXPECT_FALSE(is_inside(arrive({.kernel = &kernel, .needs_host = true})));
  end_device_wait();
}

TEST_F(Entering, WhoeverHasNoKernelIsAlone) {
  PendingLaunch &first = arrive({});
  EXPECT_FALSE(is_inside(arrive({&kernel})));
  leave(first);
  EXPECT_FALSE(is_inside(arrive({})));
}

} // namespace
} // namespace gangway
