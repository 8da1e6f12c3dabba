// The `interop` construct, and the routines that read its objects.
#include "plugin/core/program_queues.hpp"
#include "plugin/llvm/entry_point.hpp"
#include "plugin/llvm/libomp.hpp"
#include "plugin/llvm/transfers.hpp"

#include <utility>
#include <variant>

namespace gangway::llvm {
namespace {

/// The numbers of omp.h.
enum Property : int {
  runtime_id = -1,
  runtime_name = -2,
  vendor_id = -3,
  vendor_text = -4,
  device_number = -5,
  device_handle = -7,
  context_handle = -8,
  target_sync = -9,
};
enum Answer : int {
  no_value = 1,
  success = 0,
  empty = -1,
  out_of_range = -2,
  type_integer = -3,
  type_pointer = -4,
  type_string = -5,
};
constexpr std::array property_names{"fr_id",       "fr_name",        "vendor",
                                    "vendor_name", "device_num",     "platform",
                                    "device",      "device_context", "targetsync"};
constexpr int wants_target_sync = 2;

struct Interop {
  Target &target;
  bool is_cuda;
  /// Both are null without `targetsync`, and on HSA.
  ProgramQueues::Queue *queue = nullptr;
  void *stream = nullptr;
};

/// The alternatives are in the order of the answers that name their types.
using Value = std::variant<std::monostate, std::intptr_t, void *, const char *>;

bool is_property(int property) { return property < 0 && -property <= std::ssize(property_names); }

Value value_of(const Interop &interop, int property) {
  const NativeHandles handles = interop.target.device().backend().native();
  const auto if_any = [](void *handle) { return handle != nullptr ? Value(handle) : Value(); };
  switch (property) {
  case runtime_id: return std::intptr_t{interop.is_cuda ? 2 : 7};
  case runtime_name: return interop.is_cuda ? "cuda_driver" : "hsa";
  case vendor_id: return std::intptr_t{interop.is_cuda ? 11 : 1};
  case vendor_text: return interop.is_cuda ? "nvidia" : "amd";
  case device_number: return std::intptr_t{interop.target.number()};
  case device_handle:
    return interop.is_cuda ? Value(std::intptr_t{*static_cast<const int *>(handles.device)})
                           : if_any(handles.device);
  case context_handle: return if_any(handles.context);
  case target_sync: return if_any(interop.stream);
  default: return {};
  }
}

template <class T>
T read(const Interop *interop, int property, int *answer) {
  Value value = interop != nullptr ? value_of(*interop, property) : Value();
  // A `CUdevice` is an integer, but LLVM's runtime gives it as a pointer.
  if (const auto *number = std::get_if<std::intptr_t>(&value);
      number != nullptr && property == device_handle && std::is_same_v<T, void *>)
    value = bytes_at(*number);
  const T *wanted = std::get_if<T>(&value);
  constexpr std::array mismatches{no_value, type_integer, type_pointer, type_string};
  if (answer != nullptr) {
    if (interop == nullptr)
      *answer = empty;
    else if (!is_property(property))
      *answer = out_of_range;
    else
      *answer = wanted != nullptr ? success : mismatches[value.index()];
  }
  return wanted != nullptr ? *wanted : T{};
}

} // namespace

GANGWAY_LLVM_ENTRY(void, __tgt_interop_init)
(const SourceLocation *, int, Interop **object, int type, int device, int count,
 Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    *object = nullptr;
    Target *target = find_target(device);
    require_real_device(device, "`interop`");
    // The x86-64 device has no foreign runtime.
    if (target == nullptr || target->device().facts().architecture.empty())
      return;
    const bool is_cuda = target->device().facts().vendor == Vendor::cuda;
    auto made = std::make_unique<Interop>(*target, is_cuda);
    if (is_cuda && type == wants_target_sync) {
      made->queue = or_abort(*target, target->queues().open());
      made->stream = or_abort(*target, target->queues().expose(*made->queue));
    }
    *object = made.release();
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_use)
(const SourceLocation *, int, Interop **object, int, int count, Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    if (const Interop *interop = *object; interop != nullptr && interop->queue != nullptr)
      or_abort(interop->target, interop->target.queues().wait(*interop->queue));
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_destroy)
(const SourceLocation *, int, Interop **object, int, int count, Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    const std::unique_ptr<Interop> interop(std::exchange(*object, nullptr));
    if (interop != nullptr && interop->queue != nullptr)
      or_abort(interop->target, interop->target.queues().close(*interop->queue));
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
