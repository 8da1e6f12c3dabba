#include "plugin/gcc/profiling.hpp"

namespace gangway::gcc {
namespace {

/// The layouts and numbers are those of acc_prof.h.
struct Header {
  Profiler::Event event;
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

Profiler::Profiler(const Libgomp &libgomp, Vendor vendor) : libgomp_(libgomp), vendor_(vendor) {
  struct Thread {
    void *before[4];
    Event *construct;
    int *interface;
  };
  if (libgomp.openacc_thread == nullptr || libgomp.send_event == nullptr)
    return;
  if (const auto *thread = static_cast<const Thread *>(libgomp.openacc_thread())) {
    construct_ = thread->construct;
    interface_ = thread->interface;
  }
}

void Profiler::send(Event event, void *details) const {
  if (construct_ == nullptr)
    return;
  *construct_ = event;
  *interface_ = vendor_ == Vendor::cuda ? cuda_interface : other_interface;
  libgomp_.send_event(construct_, details, interface_);
}

void Profiler::data(Event event, DevicePointer device, std::size_t bytes, const void *host) const {
  // GCC's plugin for AMD sends none, and its tests count on that.
  if (vendor_ != Vendor::cuda)
    return;
  DataEvent details{{event, sizeof details}, nullptr, bytes, host, device};
  send(event, &details);
}

void Profiler::kernel(Event event, const Region &region, Dimensions dimensions) const {
  LaunchEvent details{{event, sizeof details},
                      region.kernel.name.c_str(),
                      dimensions.gangs,
                      dimensions.workers,
                      dimensions.lanes};
  send(event, &details);
}

} // namespace gangway::gcc
