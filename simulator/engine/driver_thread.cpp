#include "simulator/engine/driver_thread.hpp"

#include <cfenv>
#include <csignal>
#include <memory>
#include <thread>

namespace gangway::simulator {

void start_driver_thread(std::function<void()> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before);
  std::thread([body = std::move(body)] {
    // A new thread inherits its creator's rounding mode and flush-to-zero flags.
    std::fesetenv(FE_DFL_ENV);
    body();
  }).detach();
}

} // namespace gangway::simulator
