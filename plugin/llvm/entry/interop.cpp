// The `interop` construct, and the routines that read its objects.
#include "plugin/runtime/interop.hpp"

#include "plugin/llvm/entry/entry_point.hpp"
#include "plugin/llvm/mapping/items.hpp"

#include <utility>

namespace gangway::llvm {
namespace {

using interop::context_handle, interop::device_handle, interop::Value;

constexpr std::array property_names{"fr_id",       "fr_name",        "vendor",
                                    "vendor_name", "device_num",     "platform",
                                    "device",      "device_context", "targetsync"};
constexpr int wants_target_sync = 2;

struct Interop {
  LlvmDevice &target;
  bool is_cuda;
  /// The queue and its stream are null without `targetsync`, and on HSA.
  UserQueues::Queue *queue = nullptr;
  void *stream = nullptr;
};

bool is_property(int property) { return property < 0 && -property <= std::ssize(property_names); }

Value value_of(const Interop &object, int property) {
  return interop::value_of(property, object.is_cuda ? interop::cuda_driver : interop::hsa,
                           object.target.number(), object.target.device().backend().native(),
                           object.stream);
}

template <class T>
T read(const Interop *interop, int property, int *answer) {
  Value value = interop != nullptr ? value_of(*interop, property) : Value();
  // A `CUdevice` is an integer, but LLVM's runtime gives it as a pointer.
  if (const auto *number = std::get_if<std::intptr_t>(&value);
      number != nullptr && property == device_handle && std::is_same_v<T, void *>)
    value = bytes_at(*number);
  const T result = interop::read<T>(value, answer);
  constexpr int empty = -1, out_of_range = -2;
  if (answer != nullptr && (interop == nullptr || !is_property(property)))
    *answer = interop == nullptr ? empty : out_of_range;
  return result;
}

} // namespace

GANGWAY_LLVM_ENTRY(void, __tgt_interop_init)
(const SourceLocation *, int, Interop **object, int type, int device, int count,
 Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    *object = nullptr;
    const DeviceUse target = find_target(device);
    require_real_device(device, "`interop`");
    // The x86-64 device has no foreign runtime.
    if (target == nullptr || target->device().info().architecture.empty())
      return;
    const bool is_cuda = target->device().info().vendor == Vendor::cuda;
    auto made = std::make_unique<Interop>(*target, is_cuda);
    if (is_cuda && type == wants_target_sync) {
      made->queue = or_abort(*target, target->device().user_queues.open());
      made->stream = or_abort(*target, target->device().user_queues.expose(*made->queue));
    }
    *object = made.release();
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_use)
(const SourceLocation *, int, Interop **object, int, int count, Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    if (const Interop *interop = *object; interop != nullptr && interop->queue != nullptr)
      or_abort(interop->target, interop->target.device().user_queues.wait(*interop->queue));
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_destroy)
(const SourceLocation *, int, Interop **object, int, int count, Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    const std::unique_ptr<Interop> interop(std::exchange(*object, nullptr));
    if (interop != nullptr && interop->queue != nullptr)
      or_abort(interop->target, interop->target.device().user_queues.close(*interop->queue));
  });
}

GANGWAY_LLVM_ENTRY(std::intptr_t, omp_get_interop_int)
(const Interop *interop, int property, int *answer) {
  return read<std::intptr_t>(interop, property, answer);
}

GANGWAY_LLVM_ENTRY(void *, omp_get_interop_ptr)(const Interop *interop, int property, int *answer) {
  return read<void *>(interop, property, answer);
}

GANGWAY_LLVM_ENTRY(const char *, omp_get_interop_str)
(const Interop *interop, int property, int *answer) {
  return read<const char *>(interop, property, answer);
}

GANGWAY_LLVM_ENTRY(const char *, omp_get_interop_name)(const Interop *, int property) {
  return is_property(property) ? property_names[-property - 1] : nullptr;
}

GANGWAY_LLVM_ENTRY(const char *, omp_get_interop_type_desc)(const Interop *interop, int property) {
  constexpr std::array<const char *, 4> types{nullptr, "int", "CUstream", "const char *"};
  if (interop == nullptr)
    return nullptr;
  const char *const type = types[value_of(*interop, property).index()];
  if (type != nullptr && property == device_handle)
    return interop->is_cuda ? "CUdevice" : "hsa_agent_t *";
  return type != nullptr && property == context_handle ? "CUcontext" : type;
}

} // namespace gangway::llvm
