#include "plugin/core/device.hpp"

#include <gtest/gtest.h>

#include <future>
#include <list>
#include <set>
#include <thread>

namespace gangway {
namespace {

using Entrant = Turnstile::Entrant;

class Entering : public ::testing::Test {
protected:
  void TearDown() override {
    for (Entrant &entrant : entrants_) {
      while (!is_inside(entrant) && !left_.contains(&entrant))
        std::this_thread::yield();
      leave(entrant);
    }
  }

  /// Returns once it is inside, or waits its turn.
  Entrant &arrive(const Entrant &wanted) {
    Entrant &entrant = entrants_.emplace_back(wanted);
    std::promise<void> has_lock;
    const std::future<void> started = has_lock.get_future();
    threads_.emplace_back([this, &entrant, has_lock = std::move(has_lock)]() mutable {
      std::unique_lock lock(mutex_);
      has_lock.set_value();
      turnstile_.enter(lock, entrant);
    });
    started.wait();
    const std::scoped_lock lock(mutex_);
    return entrant;
  }

  bool is_inside(const Entrant &entrant) {
    const std::scoped_lock lock(mutex_);
    return entrant.is_inside;
  }

  void leave(Entrant &entrant) {
    const std::scoped_lock lock(mutex_);
    turnstile_.leave(entrant);
    left_.insert(&entrant);
  }

  bool begin_device_wait() {
    const std::scoped_lock lock(mutex_);
    return turnstile_.begin_device_wait();
  }

  void end_device_wait() {
    const std::scoped_lock lock(mutex_);
    turnstile_.end_device_wait();
  }

  Kernel kernel;
  const int image = 0;
  const int other_image = 0;

private:
  std::mutex mutex_;
  Turnstile turnstile_{4, 1000};
  std::list<Entrant> entrants_;
  std::set<const Entrant *> left_;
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
  const Entrant &second = arrive({&kernel, {}, 600});
  EXPECT_TRUE(is_inside(second) && second.borrows);
  EXPECT_FALSE(is_inside(arrive({&kernel, {}, 401})));
}

TEST_F(Entering, OneWhoWasRefusedALoanWaits) {
  arrive({&kernel, {}, 10});
  EXPECT_FALSE(is_inside(arrive({&kernel, {}, 10, /*may_borrow=*/false})));
}

TEST_F(Entering, AKernelThatRunsAloneMeetsNoOther) {
  Entrant &first = arrive({.kernel = &kernel, .runs_alone = true});
  EXPECT_FALSE(is_inside(arrive({&kernel})));
  leave(first);
  EXPECT_FALSE(is_inside(arrive({.kernel = &kernel, .runs_alone = true})));
}

TEST_F(Entering, NobodyWaitsForTheDeviceWhileAKernelNeedsTheHost) {
  Entrant &first = arrive({.kernel = &kernel, .needs_host = true});
  EXPECT_FALSE(begin_device_wait());
  leave(first);
  ASSERT_TRUE(begin_device_wait());
  EXPECT_FALSE(is_inside(arrive({.kernel = &kernel, .needs_host = true})));
  end_device_wait();
}

TEST_F(Entering, WhoeverHasNoKernelIsAlone) {
  Entrant &first = arrive({});
  EXPECT_FALSE(is_inside(arrive({&kernel})));
  leave(first);
  EXPECT_FALSE(is_inside(arrive({})));
}

} // namespace
} // namespace gangway
