#include "plugin/gcc/acc_prof.hpp"

namespace gangway::gcc {
namespace {

/// The layouts and numbers are those of acc_prof.h.
struct Header {
  AccProfiler::Event event;
  int valid_bytes;
  int parent_construct = 0; ///< `parallel`
  int is_implicit = 1;
  void *for_tool = nullptr;
};

struct DataEvent {
  Header header;
  const char *variable;
  std::size_t bytes;
  const void *host;
  DevicePointer device;
};

struct LaunchEvent {
  Header header;
  const char *kernel;
  std::size_t gangs;
  std::size_t workers;
  std::size_t lanes;
};

constexpr int cuda_interface = 1;
constexpr int other_interface = 4;

} // namespace

AccProfiler::AccProfiler(const GccDevice &target, bool is_wanted)
    : libgomp_(target.process().libgomp), vendor_(target.info().vendor) {
  struct Thread {
    void *before[4];
    Event *construct;
    int *interface;
  };
  // A callback is no part of this thread's construct, and may run inside one of the tool's.
  if (!is_wanted || libgomp_.openacc_thread == nullptr || libgomp_.send_event == nullptr ||
      target.device().user_queues.runs_callback())
    return;
  if (const auto *thread = static_cast<const Thread *>(libgomp_.openacc_thread())) {
    construct_ = thread->construct;
    interface_ = thread->interface;
  }
}

template <class Details>
void AccProfiler::send(Details details) {
  if (construct_ == nullptr)
    return;
  const Event event = *construct_ = details.header.event;
  *interface_ = vendor_ == Vendor::cuda ? cuda_interface : other_interface;
  if (event == Event::launched || event == Event::uploaded)
    details.header.for_tool = for_tool_;
  libgomp_.send_event(construct_, &details, interface_);
  for_tool_ = details.header.for_tool;
}

void AccProfiler::data(Event event, DevicePointer device, std::size_t bytes, const void *host) {
  // Each of GCC's plugins has its own word for a size that it does not know.
  if (event == Event::release)
    bytes = vendor_ == Vendor::cuda ? SIZE_MAX : 0;
  send(DataEvent{{event, sizeof(DataEvent)}, nullptr, bytes, host, device});
}

void AccProfiler::kernel(Event event, const OutlinedRegion &outlined, Dimensions dimensions) {
  send(LaunchEvent{{event, sizeof(LaunchEvent)},
                   outlined.kernel.name.c_str(),
                   dimensions.gangs,
                   dimensions.workers,
                   dimensions.lanes});
}

} // namespace gangway::gcc
