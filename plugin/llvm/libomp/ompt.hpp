/// The device and target callbacks of OMPT. libomp finds and starts the tool, and keeps what it
/// has registered. Without a tool, each of these costs a test of one pointer. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace gangway::llvm::ompt {

struct Callbacks;
/// Null unless a tool wants any.
inline std::atomic<const Callbacks *> callbacks{nullptr};
inline bool is_watching() { return callbacks.load(std::memory_order_acquire) != nullptr; }

/// What a tool is told of the construct or routine that an event belongs to. It lives on the stack
/// of that call, and the tool may write to its words.
struct Context {
  /// The return address in the program.
  const void *call_site = nullptr;
  std::uint64_t *task = nullptr;
  std::uint64_t *target_task = nullptr;
  std::uint64_t target = 0;
  std::uint64_t operation = 0;
};

/// Whether libomp would find a tool. It starts nothing.
bool is_installed();
/// Call before a device is opened, and never from inside libomp's own start. The host's number
/// is the count of devices.
void connect(int host_number);

/// `identity` tells the device from others, and `type` must last.
void note_opened(int device, const char *type, void *identity);
void note_closed(int device);
/// The image's address also serves as its number.
void note_loaded(int device, const char *file, std::string_view image);
void note_unloaded(int device, std::string_view image);

/// The numbers are those of omp-tools.h.
enum class ConstructKind { region = 1, enter_data, exit_data, update };
enum class DataKind { allocate = 1, to_device, from_device, release, associate, disassociate };

/// Reports the beginning of a Construct, a Launch or a DataOperation, and its end when destroyed.
template <class Event>
class Scope {
public:
  Scope(Context &context, const Event &details) : event(details), context_(context) {
    if (is_watching())
      event.begin(context_);
  }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() {
    if (is_watching())
      event.end(context_);
  }

  Event event;

private:
  Context &context_;
};

struct Construct {
  ConstructKind kind;
  int device;

  void begin(Context &context) const;
  void end(Context &context) const;
};

struct Launch {
  unsigned teams;

  void begin(Context &context) const;
  void end(Context &context) const;
};

struct DataOperation {
  static constexpr int host = -2;
  static constexpr int nowhere = -1;

  DataKind kind;
  std::uint64_t from;
  int from_device;
  std::uint64_t to;
  int to_device;
  std::size_t bytes;

  void begin(Context &context) const;
  void end(Context &context) const;
};

} // namespace gangway::llvm::ompt
