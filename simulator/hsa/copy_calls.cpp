// Copies and fills. Only signals order them with packets, and with the copies of another ring.
#include "simulator/engine/note.hpp"
#include "simulator/hsa/call.hpp"
#include "simulator/hsa/fences.hpp"
#include "simulator/hsa/work.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

namespace gangway::simulator::hsa {
namespace {

/// One end of a copy: where it starts, and the distances between its rows and its planes.
struct Side {
  std::uint64_t address;
  std::uint64_t pitch = 0;
  std::uint64_t slice = 0;
};

struct RectCopy {
  Side to;
  Side from;
  std::uint64_t width;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;
  /// The agents of an asynchronous copy. A blocking copy pins and maps whatever it needs.
  std::vector<const Agent *> agents;

  std::uint64_t bytes() const { return width * height * depth; }
  std::uint64_t extent(const Side &side) const {
    return (depth - 1) * side.slice + (height - 1) * side.pitch + width;
  }
};

struct End {
  std::byte *bytes;
  Block *block; ///< null for memory that the driver does not know
};

[[noreturn]] void complain(const char *role, std::uint64_t bytes, const std::string &clause,
                           int code = HSA_STATUS_ERROR_INVALID_ARGUMENT) {
  throw ExplainedRefusal{code, std::string("the ") + role + " of " + formats::format_size(bytes) +
                                   " is " + clause};
}

End locate(Driver &driver, const RectCopy &rect, const Side &side, const char *role) {
  const std::uint64_t bytes = rect.extent(side);
  const bool by_gpu = std::ranges::any_of(rect.agents, &Agent::is_gpu);
  Block *block = driver.block_at(side.address);
  if (block != nullptr && !block->range.holds(side.address, bytes)) {
    if (block->origin != Block::Origin::shared_virtual)
      complain(role, bytes, driver.memory.describe(side.address) + ", and overruns it");
    block = nullptr;
  }
  if (block == nullptr) {
    if (driver.memory.is_device_address(side.address))
      complain(role, bytes, driver.memory.describe(side.address));
    if (by_gpu && !driver.xnack)
      complain(role, bytes, "neither from a live pool nor at an address that a lock returned");
    return {reinterpret_cast<std::byte *>(side.address), nullptr};
  }
  // The header asks this of the CPU too, but every program names it beside a GPU's memory.
  for (const Agent *agent : rect.agents)
    if ((agent->is_gpu() || !by_gpu) && !block->is_open_to(*agent))
      complain(role, bytes, "in memory to which an agent of the copy has not been allowed access");
  return {block->range.backing(side.address), block};
}

/// Has Linux add 0 to the word, which is far quicker than reading the list of mappings.
bool is_writable(std::uint64_t address) {
  int nobody = 0;
  return syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, address / 4 * 4,
                 FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

void require_running(const End &end) {
  require(end.block == nullptr || !end.block->owner->halted, HSA_STATUS_ERROR,
          "the GPU has faulted, and ROCr might wait for ever for it");
}

std::pair<End, End> locate(Driver &driver, const RectCopy &rect) {
  const End to = locate(driver, rect, rect.to, "destination");
  const End from = locate(driver, rect, rect.from, "source");
  require(rect.height * rect.depth > 1 || to.bytes + rect.width <= from.bytes ||
              from.bytes + rect.width <= to.bytes,
          HSA_STATUS_ERROR_INVALID_ARGUMENT, "the source and the destination overlap");
  return {to, from};
}

/// Refuses a copy whose ends are not valid. ROCr stages a blocking copy between GPUs in host
/// memory.
Route route_of(Driver &driver, const RectCopy &rect) {
  const auto gpu_of = [](const End &end) {
    return end.block != nullptr && !end.block->range.on_host()
               ? std::optional<int>(end.block->owner->node)
               : std::nullopt;
  };
  const auto is_pageable = [](const End &end) {
    return end.block == nullptr || end.block->origin == Block::Origin::shared_virtual;
  };
  const auto [to, from] = locate(driver, rect);
  Route route{gpu_of(from), gpu_of(to), is_pageable(from) || is_pageable(to)};
  route.through_host = rect.agents.empty() && route.from && route.to && route.crosses_link();
  return route;
}

void transfer(Driver &driver, const RectCopy &rect, const Route &route) {
  const auto [to, from] = locate(driver, rect);
  require_running(to);
  require_running(from);
  if (from.block != nullptr)
    if (const std::string clause = fence_missing_for_copy(*from.block); !clause.empty())
      complain("source", rect.extent(rect.from), clause, HSA_STATUS_ERROR);
  for (std::uint64_t plane = 0; plane < rect.depth; ++plane)
    for (std::uint64_t row = 0; row < rect.height; ++row)
      std::memmove(to.bytes + plane * rect.to.slice + row * rect.to.pitch,
                   from.bytes + plane * rect.from.slice + row * rect.from.pitch, rect.width);
  driver.report_copy(route, rect.bytes());
  if (to.block != nullptr)
    to.block->written_by_copy = ++driver.now;
}

class Copy final : public Work {
public:
  Copy(Driver &state, RectCopy rect, const Route &route, Signals dependencies,
       std::shared_ptr<Signal> completion)
      : Work(state, std::move(dependencies), true, std::move(completion)), rect_(std::move(rect)),
        route_(route) {}

  void fail(std::string_view reason) override {
    note("an asynchronous copy: " + std::string(reason));
    end_in_failure();
  }

private:
  bool is_dropped() const override {
    return failed_ || std::ranges::any_of(rect_.agents, &Agent::halted);
  }

  bool run(Lock &) override {
    const Scheduler::Clock::time_point start =
        start_ ? *start_ : start_.emplace(Scheduler::Clock::now());
    if (!delay_.has_passed(driver.device_links, driver.scheduler, route_, rect_.bytes()))
      return false;
    if (driver.count(Entry::hsa_queued_copy)) {
      end_in_failure();
      return true;
    }
    try {
      // The memory may have been freed or closed since the call.
      transfer(driver, rect_, route_);
      signal_end(start, driver.profiles_copies);
    } catch (const ExplainedRefusal &refusal) {
      fail(refusal.reason);
    }
    return true;
  }

  void end_in_failure() {
    failed_ = true;
    completion()->set(driver, -1);
    resume();
  }

  const RectCopy rect_;
  const Route route_;
  std::optional<Scheduler::Clock::time_point> start_;
  LinkDelay delay_;
  bool failed_ = false;
};

/// The ring that ROCr chooses, from the agents alone. Null for a copy between CPUs.
Ticket *ring_for(Agent &to, Agent &from, std::uint64_t bytes) {
  constexpr std::uint64_t least_for_blit_kernel = 1 << 20;
  if (!from.is_gpu())
    return to.is_gpu() ? &to.rings.to_device : nullptr;
  return &to == &from && bytes >= least_for_blit_kernel ? &from.rings.within_device
                                                        : &from.rings.to_host;
}

/// `hsa_memory_copy` pins only the host memory that ROCr does not know. The GPU must reach the
/// rest.
void require_access_by_gpu(const Block *device, const Block *host, const char *role,
                           std::uint64_t bytes) {
  if (device != nullptr && device->owner->is_gpu() && host != nullptr && !host->owner->is_gpu() &&
      host->origin != Block::Origin::shared_virtual && !host->is_open_to(*device->owner))
    complain(role, bytes, "in host memory to which the GPU has not been allowed access");
}

void submit(Driver &driver, Ticket *ring, const RectCopy &rect, std::uint32_t count,
            const hsa_signal_t *dependencies, hsa_signal_t completion) {
  require_live_statics();
  require((count == 0) == (dependencies == nullptr));
  Work::Signals signals;
  for (const hsa_signal_t signal : std::span(dependencies, count))
    signals.push_back(driver.signals.at(signal.handle));
  const std::shared_ptr<Signal> done = driver.signals.at(completion.handle);
  // A copy of nothing never touches its signal.
  if (rect.width == 0 || rect.height == 0 || rect.depth == 0)
    return;
  const Route route = route_of(driver, rect);
  const auto copy = std::make_shared<Copy>(driver, rect, route, std::move(signals), done);
  if (ring != nullptr)
    *ring = copy->submit({*ring});
  else
    copy->submit({});
  if (driver.device_links.is_modelled(route))
    driver.scheduler.query(copy->ticket());
}

Side side_of(const hsa_pitched_ptr_t &buffer, const hsa_dim3_t &offset, const hsa_dim3_t &range) {
  require(address_of(buffer.base) % 4 == 0 && buffer.pitch % 4 == 0 && buffer.slice % 4 == 0 &&
          std::uint64_t{offset.x} + range.x <= buffer.pitch);
  require(buffer.slice == 0 ? range.z <= 1
                            : (std::uint64_t{offset.y} + range.y) * buffer.pitch <= buffer.slice);
  return {address_of(buffer.base) + offset.z * buffer.slice + offset.y * buffer.pitch + offset.x,
          buffer.pitch, buffer.slice};
}

} // namespace

extern "C" {

hsa_status_t hsa_memory_copy(void *dst, const void *src, std::size_t size) {
  return serve(Entry::hsa_memory_copy, [&](Call &call) {
    require(dst != nullptr && src != nullptr);
    if (size == 0)
      return;
    const Block *to = call.driver.block_at(address_of(dst));
    const Block *from = call.driver.block_at(address_of(src));
    require_access_by_gpu(to, from, "source", size);
    require_access_by_gpu(from, to, "destination", size);
    // ROCr pins the program's own memory for a copy to a GPU, and can't pin a read-only page.
    if (to != nullptr && to->owner->is_gpu() && from == nullptr &&
        !call.driver.memory.is_device_address(address_of(src)))
      require(is_writable(address_of(src)), HSA_STATUS_ERROR);
    call.driver.counts.count_wait();
    const RectCopy rect{{address_of(dst)}, {address_of(src)}, size};
    const Route route = route_of(call.driver, rect);
    if (route.pageable && route.crosses_link())
      call.driver.counts.count_host_pin();
    if (call.driver.device_links.is_modelled(route)) {
      call.lock.unlock();
      std::this_thread::sleep_until(call.driver.device_links.reserve(route, size));
      call.lock.lock();
    }
    transfer(call.driver, rect, route);
  });
}

hsa_status_t hsa_amd_memory_fill(void *ptr, std::uint32_t value, std::size_t count) {
  return serve(Entry::hsa_amd_memory_fill, [&](Call &call) {
    require(ptr != nullptr && address_of(ptr) % sizeof value == 0);
    if (count == 0)
      return;
    Block *block = call.driver.block_at(address_of(ptr));
    require(block != nullptr && block->origin != Block::Origin::shared_virtual &&
                count <= block->range.size &&
                block->range.holds(address_of(ptr), count * sizeof value),
            HSA_STATUS_ERROR_INVALID_ALLOCATION);
    const End to{block->range.backing(address_of(ptr)), block};
    require_running(to);
    call.driver.counts.count_wait();
    // ROCr fills what no GPU can reach with `memset`, which takes only the lowest byte.
    if (!block->owner->is_gpu() && block->allowed_gpus.empty())
      value = (value & 0xff) * 0x01010101;
    std::fill_n(reinterpret_cast<std::uint32_t *>(to.bytes), count, value);
    block->written_by_copy = ++call.driver.now;
  });
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, std::size_t size,
                                       std::uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal) {
  return serve(Entry::hsa_amd_memory_async_copy, [&](Call &call) {
    require(dst != nullptr && src != nullptr);
    RectCopy rect{{address_of(dst)}, {address_of(src)}, size};
    Agent &to = call.agent(dst_agent);
    Agent &from = call.agent(src_agent);
    rect.agents = {&to, &from};
    submit(call.driver, ring_for(to, from, size), rect, num_dep_signals, dep_signals,
           completion_signal);
  });
}

hsa_status_t
hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                               const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                               const hsa_dim3_t *range, hsa_agent_t copy_agent,
                               hsa_amd_copy_direction_t dir, std::uint32_t num_dep_signals,
                               const hsa_signal_t *dep_signals, hsa_signal_t completion_signal) {
  return serve(Entry::hsa_amd_memory_async_copy_rect, [&](Call &call) {
    require(range != nullptr && dir != hsaHostToHost);
    Agent &gpu = call.agent(copy_agent);
    require(gpu.is_gpu(), HSA_STATUS_ERROR_INVALID_AGENT);
    // ROCr has no kernel for such a copy, only the DMA engines.
    const char *engines = std::getenv("HSA_ENABLE_SDMA");
    require(engines == nullptr || engines != std::string_view("0"),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    submit(call.driver, dir == hsaHostToDevice ? &gpu.rings.to_device : &gpu.rings.to_host,
           {side_of(out(dst), out(dst_offset), *range),
            side_of(out(src), out(src_offset), *range),
            range->x,
            range->y,
            range->z,
            {&gpu}},
           num_dep_signals, dep_signals, completion_signal);
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa
