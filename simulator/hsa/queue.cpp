#include "simulator/hsa/queue.hpp"

#include "simulator/engine/note.hpp"
#include "simulator/hsa/kernel_run.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace gangway::simulator::hsa {
namespace {

constexpr int bad_format = HSA_STATUS_ERROR_INVALID_PACKET_FORMAT;

struct Header {
  explicit Header(std::uint16_t bits)
      : type(bits & 0xff), barrier((bits >> HSA_PACKET_HEADER_BARRIER & 1) != 0),
        acquire(bits >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3),
        release(bits >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3), reserved(bits >> 13) {}

  bool is_dispatch() const { return type == HSA_PACKET_TYPE_KERNEL_DISPATCH; }

  unsigned type;
  bool barrier;
  unsigned acquire;
  unsigned release;
  unsigned reserved;
};

/// Null for the handle 0.
std::shared_ptr<Signal> signal_in_packet(Driver &driver, hsa_signal_t signal) {
  if (signal.handle == 0)
    return nullptr;
  require(driver.signals.contains(signal.handle), bad_format, "it names a signal that is not live");
  return driver.signals.at(signal.handle);
}

Work::Signals dependencies_of(Driver &driver, const hsa_barrier_and_packet_t &barrier) {
  require(barrier.reserved0 == 0 && barrier.reserved1 == 0 && barrier.reserved2 == 0, bad_format,
          "a reserved field is not 0");
  Work::Signals signals;
  for (const hsa_signal_t handle : barrier.dep_signal)
    if (auto signal = signal_in_packet(driver, handle))
      signals.push_back(std::move(signal));
  require(!signals.empty() || Header(barrier.header).type == HSA_PACKET_TYPE_BARRIER_AND,
          bad_format, "it is a barrier-OR packet without a signal, which would never complete");
  return signals;
}

/// The code that stands for the fault, among those that `hsa_queued_kernel` can be given.
int code_for(KernelFault::Kind kind) {
  using enum KernelFault::Kind;
  switch (kind) {
  case illegal_address:
  case bad_function_pointer: return HSA_STATUS_ERROR_MEMORY_FAULT;
  case misaligned_address:
  case wrong_address_space:
  case stack_overflow: return HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION;
  case illegal_instruction: return HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION;
  case stuck: return HSA_STATUS_ERROR_FATAL;
  case trap: break;
  }
  return HSA_STATUS_ERROR_EXCEPTION;
}

} // namespace

class Queue::Packet final : public Work {
public:
  Packet(Queue &queue, const PacketSlot &contents, Signals dependencies)
      : Work(queue.driver_, std::move(dependencies),
             Header(contents.header).type != HSA_PACKET_TYPE_BARRIER_OR,
             signal_in_packet(queue.driver_, contents.completion_signal)),
        queue_(queue.shared_from_this()), contents_(contents), header_(contents.header),
        index_(queue.next_index()), scope_since_host_(queue.scope_since_host_) {}

  void fail(std::string_view reason) override {
    queue_->fail_packet(index_, {bad_format, std::string(reason)});
  }

private:
  bool is_dropped() const override { return queue_->is_stopped(); }
  void begin() override { queue_->free_slots_through(index_); }

  bool run(Lock &lock) override {
    const auto take_lock = [&] {
      if (!lock.owns_lock())
        lock.lock();
    };
    try {
      return advance(lock);
    } catch (const ExplainedRefusal &refusal) {
      queue_->fail_packet(index_, refusal);
    } catch (const KernelFault &fault) {
      take_lock();
      end_with(kernel_->lacked_fence() ? bad_format : code_for(fault.kind()), fault.what(),
               fault.address());
    } catch (const std::bad_alloc &) {
      take_lock();
      end_with(HSA_STATUS_ERROR_OUT_OF_RESOURCES, "the host has no memory left to run a kernel");
    }
    return true;
  }

  bool advance(Lock &lock) {
    if (!kernel_) {
      start_ = Scheduler::Clock::now();
      acquire(driver, queue_->gpu_, header_.acquire);
      if (header_.is_dispatch() && !start_kernel())
        return true;
    }
    if (kernel_) {
      require(kernel_->is_loaded(), HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
              "its executable was destroyed while the kernel ran");
      lock.unlock();
      const bool ended = kernel_->step();
      lock.lock();
      if (!ended || is_dropped())
        return ended;
      if (kernel_->record_writes())
        queue_->unreleased_writer_ = kernel_->name();
      kernel_.reset();
    }
    complete();
    return true;
  }

  /// False if a fault is injected in its place.
  bool start_kernel() {
    if (const std::optional<int> code = driver.count(Entry::hsa_queued_kernel)) {
      end_with(*code, {});
      return false;
    }
    kernel_ =
        std::make_unique<KernelRun>(driver, Reader{queue_->gpu_, driver.now, scope_since_host_},
                                    contents_, queue_->descriptor().hsa_queue, index_);
    return true;
  }

  void complete() {
    release(driver, queue_->gpu_, header_.release);
    if (header_.release == HSA_FENCE_SCOPE_SYSTEM)
      queue_->unreleased_writer_.clear();
    if (completion() == nullptr)
      return;
    if (!queue_->unreleased_writer_.empty())
      throw ExplainedRefusal{
          bad_format, "it would signal completion, but kernel " + queue_->unreleased_writer_ +
                          " wrote host memory, with no system-scope release fence since"};
    signal_end(start_, queue_->is_profiled && header_.is_dispatch());
  }

  /// Whatever the cause, the completion signal stays as it is.
  void end_with(int code, std::string_view report, std::uint64_t address = 0) {
    if (is_dropped())
      return;
    if (code != HSA_STATUS_ERROR_MEMORY_FAULT && code != HSA_STATUS_ERROR_FATAL)
      return queue_->fail(code, report);
    if (!report.empty())
      note(report);
    queue_->had_memory_fault_ = code == HSA_STATUS_ERROR_MEMORY_FAULT;
    if (queue_->had_memory_fault_)
      driver.raise_memory_fault(queue_->gpu_, address);
    else
      driver.raise_reset(queue_->gpu_);
  }

  std::shared_ptr<Queue> queue_;
  const PacketSlot contents_;
  const Header header_;
  const std::uint64_t index_;
  const unsigned scope_since_host_;
  Scheduler::Clock::time_point start_;
  std::unique_ptr<KernelRun> kernel_;
};

Queue::Queue(Driver &driver, Agent &gpu, std::uint32_t size, hsa_queue_type32_t type,
             Callback callback, void *data)
    : driver_(driver), gpu_(gpu), callback_(callback), callback_data_(data), size_(size),
      has_one_producer_(type == HSA_QUEUE_TYPE_SINGLE) {
  const std::optional<Range> memory = driver.memory.allocate(
      MemoryKind::pinned, &gpu, sizeof(amd_queue_t) + size * sizeof(PacketSlot));
  if (!memory)
    throw std::bad_alloc();
  memory_ = *memory;
  const auto doorbell = std::make_shared<Signal>();
  doorbell->doorbell_of = this;
  doorbell->takes_handlers = false;
  doorbell_ = driver.signals.add(doorbell);

  amd_queue_t &queue = *std::construct_at(&descriptor());
  queue.hsa_queue = {.type = type,
                     .features = HSA_QUEUE_FEATURE_KERNEL_DISPATCH,
                     .base_address = &slot(0),
                     .doorbell_signal = {doorbell_},
                     .size = size,
                     .id = doorbell_};
  queue.group_segment_aperture_base_hi = amdgpu::group_aperture >> 32;
  queue.private_segment_aperture_base_hi = amdgpu::private_aperture >> 32;
  queue.max_cu_id = compute_units - 1;
  queue.max_wave_id = waves_per_compute_unit - 1;
  queue.read_dispatch_id_field_base_byte_offset = offsetof(amd_queue_t, read_dispatch_id);
  // The rest of each slot stays junk.
  for (std::uint32_t index = 0; index < size; ++index)
    slot(index).header = HSA_PACKET_TYPE_INVALID;
}

Queue::~Queue() { driver_.memory.release(memory_.start); }

Queue::PacketSlot &Queue::slot(std::uint64_t index) const {
  return reinterpret_cast<PacketSlot *>(memory_.start + sizeof(amd_queue_t))[index % size_];
}

bool Queue::is_published(std::uint64_t index) const {
  return Header(std::atomic_ref(slot(index).header).load(std::memory_order_acquire)).type !=
         HSA_PACKET_TYPE_INVALID;
}

void Queue::ring(std::uint64_t index) {
  if (is_stopped())
    return;
  std::uint64_t failing_index = index;
  try {
    require(index < descriptor().write_dispatch_id, bad_format,
            "the doorbell was rung for it, but the write index has not passed it");
    require(index < descriptor().read_dispatch_id + size_, bad_format,
            "the doorbell was rung for it while the queue was full");
    require(!has_one_producer_ || index + 1 >= rung_, bad_format,
            "the doorbell of a single-producer queue fell back to it");
    rung_ = std::max(rung_, index + 1);
    // A producer that has not filled an earlier slot yet will ring again.
    for (failing_index = next_index(); failing_index < rung_ && is_published(failing_index);
         ++failing_index)
      take_packet();
  } catch (const ExplainedRefusal &refusal) {
    fail_packet(failing_index, refusal);
  }
}

void Queue::take_packet() {
  const PacketSlot contents = slot(next_index());
  const Header header(contents.header);
  require(header.is_dispatch() || header.type == HSA_PACKET_TYPE_BARRIER_AND ||
              header.type == HSA_PACKET_TYPE_BARRIER_OR,
          bad_format, "the software device has only kernel dispatch and barrier packets");
  require(header.acquire <= HSA_FENCE_SCOPE_SYSTEM && header.release <= HSA_FENCE_SCOPE_SYSTEM &&
              header.reserved == 0,
          bad_format, "its header has a reserved bit or fence scope");
  scope_since_host_ = std::max(scope_since_host_, header.acquire);
  const auto packet = std::make_shared<Packet>(
      *this, contents,
      header.is_dispatch()
          ? Work::Signals()
          : dependencies_of(driver_, std::bit_cast<hsa_barrier_and_packet_t>(contents)));
  if (contents.completion_signal.handle != 0)
    scope_since_host_ = HSA_FENCE_SCOPE_NONE;

  // Packets launch in order, so later ones also follow whatever this one does.
  if (header.barrier)
    before_any_ = std::exchange(before_barrier_, {});
  const Ticket ticket = packet->submit(
      before_any_, header.is_dispatch() ? Scheduler::Kind::kernel : Scheduler::Kind::transfer);
  if (!header.is_dispatch())
    before_any_ = {ticket};
  std::erase_if(before_barrier_,
                [&](const Ticket &earlier) { return driver_.scheduler.finished(earlier); });
  before_barrier_.push_back(ticket);
  taken_.push_back({contents, ticket});
}

void Queue::free_slots_through(std::uint64_t index) {
  amd_queue_t &queue = descriptor();
  for (std::uint64_t oldest = queue.read_dispatch_id; oldest <= index; ++oldest) {
    if (std::memcmp(&slot(oldest), &taken_.front().contents, sizeof(PacketSlot)) != 0)
      return fail_packet(oldest, {bad_format, "it was changed after it had been published"});
    std::memset(&slot(oldest), junk_byte, sizeof(PacketSlot));
    slot(oldest).header = HSA_PACKET_TYPE_INVALID;
    taken_.pop_front();
    queue.read_dispatch_id = oldest + 1;
  }
}

std::uint64_t Queue::poll_read_index() {
  const amd_queue_t &queue = descriptor();
  if (queue.write_dispatch_id - queue.read_dispatch_id > size_ && !taken_.empty() &&
      !driver_.forked)
    driver_.scheduler.query(taken_.front().ticket);
  return queue.read_dispatch_id;
}

std::string Queue::describe_stall() const {
  const std::uint64_t index = next_index();
  if (is_stopped() || index >= descriptor().write_dispatch_id || taken_.size() == size_)
    return {};
  return "packet " + std::to_string(index) + " of a queue " +
         (is_published(index) ? "has not had the doorbell rung since its header was stored"
                              : "was reserved, but its header is still INVALID");
}

void Queue::fail_packet(std::uint64_t index, const ExplainedRefusal &refusal) {
  fail(refusal.code, "packet " + std::to_string(index) + " of a queue: " + refusal.reason);
}

void Queue::fail(int code, std::string_view report) {
  if (std::exchange(stopped_, true))
    return;
  // The report comes first: once the error shows, the program may end at any moment.
  if (!report.empty())
    note(report);
  error_report_ = driver_.scheduler.submit_callback({}, [self = shared_from_this(), code] {
    if (self->callback_ == nullptr)
      abort_with("the queue has no error callback, so the process is aborted, as by ROCr");
    self->callback_(static_cast<hsa_status_t>(code), &self->descriptor().hsa_queue,
                    self->callback_data_);
    return true;
  });
}

void Queue::abort_unless_closable(std::string_view call) const {
  if (driver_.scheduler.in_callback())
    abort_with(std::string(call) + " in a callback: ROCr would wait for ever for that to end");
  if (had_memory_fault_)
    abort_with(std::string(call) + " after a memory fault: ROCr would wait for ever for the queue");
}

void Queue::close() {
  stopped_ = true;
  driver_.signals.remove(doorbell_);
  // A packet that waits for a signal has to be woken to be dropped.
  for (const auto &[handle, signal] : driver_.signals)
    for (Work *work : signal->users)
      work->resume();
}

} // namespace gangway::simulator::hsa
