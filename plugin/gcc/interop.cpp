// The `interop` construct of libgomp 15 and later, and the identity of a device.
#include "plugin/gcc/parts.hpp"

#include <cstring>
#include <variant>

namespace gangway::gcc {

/// libgomp allocates it.
struct InteropObject {
  void *stream;
  struct Own {
    Slot &slot;
    ProgramQueues::Queue *queue;
  } *own;
  int runtime;
  int device_number;
};

namespace {

/// The numbers of omp.h.
enum Runtime : int { cuda = 1, cuda_driver = 2, hip = 5, hsa = 7 };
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
  type_integer = -3,
  type_pointer = -4,
  type_string = -5
};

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

struct Value {
  /// The alternatives are in the order of the answers that name their types.
  std::variant<std::monostate, std::intptr_t, void *, const char *> content;
  const char *type = "N/A";
};

Value value_of(const InteropObject &object, int property) {
  Slot &slot = object.own->slot;
  const NativeHandles handles = slot.device().backend().native();
  const bool is_amd = object.runtime == hsa;
  // HIP on NVIDIA has CUDA's handles under other names.
  const auto by_runtime = [&](const char *for_cuda, const char *for_driver, const char *for_hip,
                              const char *for_hsa) {
    switch (object.runtime) {
    case cuda: return for_cuda;
    case cuda_driver: return for_driver;
    case hip: return for_hip;
    default: return for_hsa;
    }
  };
  switch (property) {
  case runtime_id: return {std::intptr_t{object.runtime}, "omp_interop_t"};
  case runtime_name: return {by_runtime("cuda", "cuda_driver", "hip", "hsa"), "const char *"};
  case vendor_id: return {std::intptr_t{is_amd ? 1 : 11}, "int"};
  case vendor_text: return {is_amd ? "amd" : "nvidia", "const char *"};
  case device_number: return {std::intptr_t{object.device_number}, "int"};
  case device_handle:
    if (is_amd)
      return {handles.device, "hsa_agent_t *"};
    return {std::intptr_t{*static_cast<const int *>(handles.device)},
            by_runtime("int", "CUdevice", "hipDevice_t", "")};
  case context_handle:
    return object.runtime == cuda || is_amd
               ? Value{}
               : Value{handles.context, by_runtime("", "CUcontext", "hipCtx_t", "")};
  case target_sync: {
    Value value{.type = by_runtime("cudaStream_t", "CUstream", "hipStream_t", "hsa_queue_t *")};
    if (object.stream != nullptr)
      value.content = object.stream;
    return value;
  }
  default: return {};
  }
}

template <class T>
T read(const InteropObject &object, int property, int *answer) {
  const Value value = value_of(object, property);
  const T *wanted = std::get_if<T>(&value.content);
  constexpr std::array mismatches{no_value, type_integer, type_pointer, type_string};
  if (answer != nullptr)
    *answer = wanted != nullptr ? success : mismatches[value.content.index()];
  return wanted != nullptr ? *wanted : T{};
}

class Interop final : public InteropFace {
public:
  explicit Interop(Devices &devices) : devices_(devices) {}

  const char *unique_id(int device) noexcept override {
    const char *text = nullptr;
    devices_.perform_or_end(devices_[device], [&](Slot &slot) -> Result<> {
      const std::string &id = GANGWAY_TRY(slot.identity())->unique_id;
      text = id.empty() ? nullptr : id.c_str();
      return {};
    });
    return text;
  }

  void create(InteropObject &object, int device, bool with_queue,
              const char *preferred) noexcept override {
    devices_.perform_or_end(devices_[device], [&](Slot &slot) -> Result<> {
      if (slot.device_for_data().backend().native().device == nullptr)
        return slot.refuse(Step::open,
                           "an interop object needs the GPU, and the host has taken its place",
                           "mend the device, or hide it");
      object.own = std::make_unique<InteropObject::Own>(slot, nullptr).release();
      object.runtime = choose_runtime(slot.facts().vendor, preferred);
      // libgomp has put the plugin's own number here, and reads it back as OpenMP's.
      object.device_number = slot.number();
      if (with_queue) {
        object.own->queue = GANGWAY_TRY(slot.queues().open());
        object.stream = GANGWAY_TRY(slot.queues().expose(*object.own->queue));
      }
      return {};
    });
  }

  void wait(InteropObject &object) noexcept override {
    if (object.own->queue != nullptr)
      devices_.perform_or_end(object.own->slot,
                              [&](Slot &slot) { return slot.queues().wait(*object.own->queue); });
  }

  void destroy(InteropObject &object) noexcept override {
    const std::unique_ptr<InteropObject::Own> own(object.own);
    if (own->queue != nullptr)
      devices_.perform_or_end(own->slot,
                              [&](Slot &slot) { return slot.queues().close(*own->queue); });
  }

  std::intptr_t integer(const InteropObject &object, int property, int *answer) noexcept override {
    return read<std::intptr_t>(object, property, answer);
  }
  void *pointer(const InteropObject &object, int property, int *answer) noexcept override {
    return read<void *>(object, property, answer);
  }
  const char *string(const InteropObject &object, int property, int *answer) noexcept override {
    return read<const char *>(object, property, answer);
  }
  const char *type_name(const InteropObject &object, int property) noexcept override {
    return value_of(object, property).type;
  }

private:
  Devices &devices_;
};

} // namespace

std::unique_ptr<InteropFace> make_interop_face(Devices &devices) {
  return std::make_unique<Interop>(devices);
}

} // namespace gangway::gcc
