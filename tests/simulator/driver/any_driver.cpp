#include "tests/simulator/driver/any_driver.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

namespace gangway::harness::any {

using namespace std::chrono_literals;

void check(int code) {
  if (code != 0)
    throw std::runtime_error("the driver returned " + std::to_string(code));
}

bool eventually(const std::function<bool()> &condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

Block::Block(const Gpu &gpu, std::size_t bytes, unsigned char fill) : gpu_(gpu) {
  check(gpu.allocate(&address_, bytes));
  check(gpu.upload(address_, std::vector(bytes, fill).data(), bytes));
}

std::uint32_t Block::word(std::size_t index) const {
  std::uint32_t value = 0;
  check(gpu_.download(&value, address_ + index * sizeof value, sizeof value));
  return value;
}

void Bench::finish_all() {
  for (const Lane lane : {first, second, third})
    check(finish(lane));
}

Gate::Gate(Bench &bench, Lanes::Lane lane) : words_(bench.words + 14) {
  bench.wait_for_host(lane, reinterpret_cast<Address>(words_));
  if (!eventually([&] { return words_[1] != 0; })) {
    open();
    throw std::runtime_error("a queued kernel never started");
  }
}

bool is_held_up(Lanes &lanes, Lanes::Lane lane) {
  // The first query makes a software driver start whatever it can.
  lanes.is_idle(lane);
  std::this_thread::sleep_for(30ms);
  return !lanes.is_idle(lane);
}

} // namespace gangway::harness::any
