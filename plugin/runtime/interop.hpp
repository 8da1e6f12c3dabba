/// The properties of an `interop` object that both compilers' runtimes give alike. Pure functions.
#pragma once

#include "plugin/hal/backend.hpp"

#include <variant>

namespace gangway::interop {

/// The numbers are those of omp.h.
enum Property : int {
  runtime_id = -1,
  runtime_name = -2,
  vendor_id = -3,
  vendor_text = -4,
  device_number = -5,
  device_handle = -7,
  context_handle = -8,
  target_sync = -9
};
enum Runtime : int { cuda = 1, cuda_driver = 2, hip = 5, hsa = 7 };
using Value = std::variant<std::monostate, std::intptr_t, void *, const char *>;

inline Value value_of(int property, int runtime, int device, NativeHandles handles, void *stream) {
  constexpr std::array names{"", "cuda", "cuda_driver", "", "", "hip", "", "hsa"};
  const auto if_any = [](void *handle) { return handle != nullptr ? Value(handle) : Value(); };
  switch (property) {
  case runtime_id: return std::intptr_t{runtime};
  case runtime_name: return names.at(runtime);
  case vendor_id: return std::intptr_t{runtime == hsa ? 1 : 11};
  case vendor_text: return runtime == hsa ? "amd" : "nvidia";
  case device_number: return std::intptr_t{device};
  case device_handle:
    return runtime == hsa ? if_any(handles.device)
                          : std::intptr_t{*static_cast<const int *>(handles.device)};
  case context_handle: return runtime == cuda ? Value() : if_any(handles.context);
  case target_sync: return if_any(stream);
  default: return {};
  }
}

/// `answer` may be null. It gets 0, or omp.h's code for no value or for the type that there is.
template <class T>
T read(const Value &value, int *answer) {
  const T *wanted = std::get_if<T>(&value);
  if (answer != nullptr)
    *answer = wanted != nullptr ? 0 : std::array{1, -3, -4, -5}[value.index()];
  return wanted != nullptr ? *wanted : T{};
}

} // namespace gangway::interop
