// The `interop` construct of libgomp 15 and later, and the identity of a device.
#include "plugin/runtime/interop.hpp"

#include "plugin/gcc/entry/entry_point.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::gcc {

/// libgomp allocates it.
struct InteropObject {
  void *stream;
  struct Own {
    GccDevice &target;
    UserQueues::Queue *queue;
  } *own;
  int runtime;
  int device_number;
};

namespace {

using namespace interop;
using interop::cuda, interop::hsa;

/// Each item of the list is ids between two marks, and then strings up to an empty one.
int choose_runtime(Vendor vendor, const char *preferred) {
  constexpr char mark = '\x80';
  if (vendor == Vendor::hsa)
    return hsa;
  for (const char *next = preferred; next != nullptr && *next == mark; ++next) {
    for (++next; *next != mark; ++next)
      if (*next == cuda || *next == cuda_driver || *next == hip)
        return *next;
    for (++next; *next != '\0';)
      next += std::strlen(next) + 1;
  }
  return cuda;
}

Value value_of(const InteropObject *object, int property) {
  return interop::value_of(property, object->runtime, object->device_number,
                           object->own->target.device().backend().native(), object->stream);
}

void create(InteropObject &object, int device, bool with_queue, const char *preferred) noexcept {
  devices().perform_or_end(devices()[device], [&](GccDevice &target) -> Result<> {
    if (target.device_for_data().backend().native().device == nullptr)
      return target.refuse(Step::open,
                           "an interop object needs the GPU, and the host has taken its place",
                           "mend the device, or hide it");
    object.own = std::make_unique<InteropObject::Own>(target, nullptr).release();
    object.runtime = choose_runtime(target.info().vendor, preferred);
    // libgomp has put the plugin's own number here, and reads it back as OpenMP's.
    object.device_number = target.number();
    if (with_queue) {
      object.own->queue = GANGWAY_TRY(target.device().user_queues.open());
      object.stream = GANGWAY_TRY(target.device().user_queues.expose(*object.own->queue));
    }
    return {};
  });
}

} // namespace

GANGWAY_GCC_ENTRY(const char *, get_uid)(int device) noexcept {
  const char *text = nullptr;
  devices().perform_or_end(devices()[device], [&](GccDevice &target) -> Result<> {
    const std::string &id = GANGWAY_TRY(target.identity())->unique_id;
    text = id.empty() ? nullptr : id.c_str();
    return {};
  });
  return text;
}

GANGWAY_GCC_ENTRY(void, interop)(InteropObject *object, int device, int action, bool with_queue,
                                 const char *preferred) noexcept {
  enum { init, use };
  if (action == init)
    return create(*object, device, with_queue, preferred);
  const std::unique_ptr<InteropObject::Own> destroyed(action == use ? nullptr : object->own);
  if (UserQueues::Queue *const queue = object->own->queue)
    devices().perform_or_end(object->own->target, [&](GccDevice &target) {
      return action == use ? target.device().user_queues.wait(*queue)
                           : target.device().user_queues.close(*queue);
    });
}

#define READER(Type, name)                                                                         \
  GANGWAY_GCC_ENTRY(Type, name)(InteropObject * object, int property, int *answer) noexcept {      \
    return interop::read<Type>(value_of(object, property), answer);                                \
  }
READER(std::intptr_t, get_interop_int)
READER(void *, get_interop_ptr)
READER(const char *, get_interop_str)

GANGWAY_GCC_ENTRY(const char *, get_interop_type_desc)(InteropObject *object,
                                                       int property) noexcept {
  // HIP on NVIDIA has CUDA's handles under other names.
  const auto by_runtime = [&](std::array<const char *, 4> names) {
    constexpr std::array runtimes{cuda, cuda_driver, hip, hsa};
    return names.at(std::ranges::find(runtimes, object->runtime) - runtimes.begin());
  };
  switch (property) {
  case runtime_id: return "omp_interop_t";
  case runtime_name:
  case vendor_text: return "const char *";
  case vendor_id:
  case device_number: return "int";
  case device_handle: return by_runtime({"int", "CUdevice", "hipDevice_t", "hsa_agent_t *"});
  case context_handle: return by_runtime({"N/A", "CUcontext", "hipCtx_t", "N/A"});
  case target_sync: return by_runtime({"cudaStream_t", "CUstream", "hipStream_t", "hsa_queue_t *"});
  default: return "N/A";
  }
}

} // namespace gangway::gcc
