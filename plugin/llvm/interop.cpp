// The `interop` construct, and the routines that read its objects.
#include "plugin/llvm/entry_point.hpp"
#include "plugin/llvm/libomp.hpp"
#include "plugin/llvm/transfers.hpp"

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

/// CUDA's handle of the legacy default stream, with which a device's own stream keeps its order.
constexpr HostAddress legacy_stream = 1;

struct Interop {
  Target &target;
  bool is_cuda;
  bool has_stream;
};

/// The alternatives are in the order of the answers that name their types.
using Value = std::variant<std::monostate, std::intptr_t, void *, const char *>;

bool is_property(int property) { return property < 0 && -property <= std::ssize(property_names); }

Value value_of(const Interop &interop, int property) {
  switch (property) {
  case runtime_id: return std::intptr_t{interop.is_cuda ? 2 : 7};
  case runtime_name: return interop.is_cuda ? "cuda_driver" : "hsa";
  case vendor_id: return std::intptr_t{interop.is_cuda ? 11 : 1};
  case vendor_text: return interop.is_cuda ? "nvidia" : "amd";
  case device_number: return std::intptr_t{interop.target.number()};
  case target_sync: return interop.has_stream ? Value(bytes_at(legacy_stream)) : Value();
  default: return {};
  }
}

template <class T>
T read(const Interop *interop, int property, int *answer) {
  const Value value = interop != nullptr ? value_of(*interop, property) : Value();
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

/// Work in the device's stream follows what the program has put in the default one.
void wait_for_foreign_work(const Interop *interop) {
  if (interop == nullptr || !interop->has_stream)
    return;
  const Block scratch(interop->target, 1);
  or_abort(interop->target, interop->target.device().fill(scratch.range().start, 0, 1));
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
    *object =
        std::make_unique<Interop>(*target, is_cuda, is_cuda && type == wants_target_sync).release();
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_use)
(const SourceLocation *, int, Interop **object, int, int count, Dependence *dependences) {
  guarded([&] {
    wait_for_dependences(count, dependences);
    wait_for_foreign_work(*object);
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_interop_destroy)
(const SourceLocation *location, int thread, Interop **object, int device, int count,
 Dependence *dependences) {
  gangway_private_llvm___tgt_interop_use(location, thread, object, device, count, dependences);
  delete *object;
  *object = nullptr;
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
  return interop != nullptr ? types[value_of(*interop, property).index()] : nullptr;
}

} // namespace gangway::llvm
