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

struct AsyncQueue;

/// The calls for OpenACC. A null queue stands for synchronous work.
class OpenAccFace {
public:
  virtual ~OpenAccFace() = default;

  virtual void *attach_thread(int device) noexcept = 0;
  virtual void run(void *region, std::size_t count, void **host_addresses, void **device_addresses,
                   const unsigned *dimensions, AsyncQueue *queue) noexcept = 0;
  virtual AsyncQueue *open_queue(int device) noexcept = 0;
  virtual bool close_queue(AsyncQueue *queue) noexcept = 0;
  virtual bool is_idle(AsyncQueue *queue) noexcept = 0;
  virtual bool wait(AsyncQueue *queue) noexcept = 0;
  virtual bool order(AsyncQueue *first, AsyncQueue *second) noexcept = 0;
  virtual void call_after(AsyncQueue *queue, void (*function)(void *), void *argument) noexcept = 0;
  virtual bool upload(AsyncQueue *queue, void *to, const void *from,
                      std::size_t bytes) noexcept = 0;
  virtual bool download(AsyncQueue *queue, void *to, const void *from,
                        std::size_t bytes) noexcept = 0;
  virtual bool copy(AsyncQueue *queue, void *to, const void *from, std::size_t bytes) noexcept = 0;
  virtual std::uintptr_t property(int device, int which) noexcept = 0;
  virtual void *native_device() noexcept = 0;
  virtual void *native_context() noexcept = 0;
  virtual void *native_queue(AsyncQueue *queue) noexcept = 0;
  virtual bool adopt(AsyncQueue *queue, void *native) noexcept = 0;
};

class MemoryFace {
public:
  enum class Kind { pinned, managed };
  enum class Outcome { not_tried = -1, failed, done };
  /// One side of a copy in two or three dimensions. Device -1 is the host.
  struct BoxEnd {
    int device;
    const void *base;
    std::size_t byte;
    std::size_t row;
    std::size_t plane;
    std::size_t pitch;
    std::size_t rows_per_plane;
  };

  virtual ~MemoryFace() = default;

  virtual Outcome copy_box(std::size_t row_bytes, std::size_t rows, std::size_t planes,
                           const BoxEnd &to, const BoxEnd &from) noexcept = 0;
  /// True, with null, if that much is not to be had.
  virtual bool allocate(int device, Kind kind, std::size_t bytes, void **memory) noexcept = 0;
  virtual bool release(int device, Kind kind, void *memory) noexcept = 0;
  virtual bool is_accessible(int device, const void *memory, std::size_t bytes) noexcept = 0;
};

struct InteropObject;

class InteropFace {
public:
  virtual ~InteropFace() = default;

  virtual const char *unique_id(int device) noexcept = 0;
  virtual void create(InteropObject &object, int device, bool with_queue,
                      const char *preferred) noexcept = 0;
  virtual void wait(InteropObject &object) noexcept = 0;
  virtual void destroy(InteropObject &object) noexcept = 0;
  virtual std::intptr_t integer(const InteropObject &object, int property,
                                int *answer) noexcept = 0;
  virtual void *pointer(const InteropObject &object, int property, int *answer) noexcept = 0;
  virtual const char *string(const InteropObject &object, int property, int *answer) noexcept = 0;
  virtual const char *type_name(const InteropObject &object, int property) noexcept = 0;
};

/// libgomp's plugin interface for one target. libgomp holds a lock around most calls, so only
/// `count_devices` and `run` end the process; the others print and return failure. Thread-safe.
class Face {
public:
  virtual unsigned version(Caller caller) noexcept = 0;
  virtual int count_devices(unsigned requirements) noexcept = 0;
  virtual bool open(int device) noexcept = 0;
  virtual bool close(int device) noexcept = 0;
  virtual int load(int device, unsigned version, const void *image, AddressPair **table,
                   std::uint64_t **callers, const std::uint64_t *indirect_functions) noexcept = 0;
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

  virtual OpenAccFace &openacc() noexcept = 0;
  virtual MemoryFace &memory() noexcept = 0;
  virtual InteropFace &interop() noexcept = 0;

protected:
  ~Face() = default;
};

/// The face lives for ever: libgomp calls it from an exit handler.
extern "C" [[gnu::visibility("default")]] Face *gangway_private_gcc_face(Target target) noexcept;

} // namespace gangway::gcc
