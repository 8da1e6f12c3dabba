/// What the two thin plugin libraries call in libgangway.so. The interface is private: the three
/// files belong to one build.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gangway::gcc {

/// libgomp's numbers for them.
enum class Target { nvptx = 5, gcn = 8 };

/// Where in libgomp an entry point was called from.
struct Caller {
  const void *return_address;
  /// The caller's stack pointer at the call.
  const void *stack;
};

/// An entry of the table that `load_image` returns.
struct AddressPair {
  std::uintptr_t start;
  std::uintptr_t end;
};

/// libgomp's plugin interface for one target. libgomp holds a lock around most calls, so only
/// `count_devices` and `run` end the process; the others print and return failure. Thread-safe.
class Face {
public:
  virtual unsigned version(Caller caller) noexcept = 0;
  virtual int count_devices(unsigned requirements) noexcept = 0;
  virtual bool open(int device) noexcept = 0;
  virtual bool close(int device) noexcept = 0;
  virtual int load(int device, unsigned version, const void *image,
                   AddressPair **table) noexcept = 0;
  virtual bool unload(int device, const void *image) noexcept = 0;
  virtual void *allocate(int device, std::size_t bytes, Caller caller) noexcept = 0;
  virtual bool release(int device, void *pointer) noexcept = 0;
  virtual bool upload(int device, void *to, const void *from, std::size_t bytes) noexcept = 0;
  virtual bool download(int device, void *to, const void *from, std::size_t bytes,
                        Caller caller) noexcept = 0;
  virtual bool copy(int device, void *to, const void *from, std::size_t bytes) noexcept = 0;
  virtual bool fill(int device, void *to, int value, std::size_t bytes) noexcept = 0;
  virtual void begin_region(void *region, Caller caller) noexcept = 0;
  virtual void run(void *region, void *variables, void **arguments, Caller caller) noexcept = 0;
  /// Whether `run_in_background` can be used. It may be asked any time after `version`.
  virtual bool can_run_in_background() noexcept = 0;
  virtual void run_in_background(int device, void *region, void *variables, void **arguments,
                                 void *task) noexcept = 0;

protected:
  ~Face() = default;
};

/// The face lives for ever: libgomp calls it from an exit handler.
extern "C" [[gnu::visibility("default")]] Face *gangway_private_gcc_face(Target target) noexcept;

} // namespace gangway::gcc
