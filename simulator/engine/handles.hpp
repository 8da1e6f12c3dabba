#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace gangway::simulator {

/// Thrown inside a driver's call, which then returns the code.
struct Refusal {
  int code;
};

inline std::uintptr_t next_handle_number() {
  static std::uintptr_t last = 0x1000;
  return last += 16;
}

/// The live objects of one kind, oldest first. A handle is a number that is never used again, not a
/// pointer, so a stale or made-up one is refused with `invalid` and not followed. Guarded by the
/// driver's lock.
template <class Handle, class Object, int invalid>
class Handles {
public:
  Handle add(Object object) {
    return objects_.emplace(reinterpret_cast<Handle>(next_handle_number()), std::move(object))
        .first->first;
  }
  Object &at(Handle handle, int refusal = invalid) {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      throw Refusal{refusal};
    return found->second;
  }
  bool contains(Handle handle) const { return objects_.contains(handle); }
  void remove(Handle handle) { objects_.erase(handle); }
  void remove_if(auto condition) {
    std::erase_if(objects_, [&](const auto &entry) { return condition(entry.second); });
  }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

private:
  std::map<Handle, Object> objects_;
};

} // namespace gangway::simulator
