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

/// Where the program has called the entry point that this thread is in.
inline thread_local constinit const void *call_site = nullptr;

/// Whether libomp would find a tool. It starts nothing.
bool is_installed();
/// Call before a device is opened, and never from inside libomp's own start.
void connect();

/// `identity` tells the device from others, and `type` must last.
void note_opened(int device, const char *type, void *identity);
void note_closed(int device);
/// The image's address also serves as its number.
void note_loaded(int device, const char *file, std::string_view image);
void note_unloaded(int device, std::string_view image);

/// The numbers are those of omp-tools.h.
enum class ConstructKind { region = 1, enter_data, exit_data, update };
enum class DataKind { allocate = 1, to_device, from_device, release, associate, disassociate };

/// Each of the three below lives for as long as what it reports.
template <class Event>
class Scope {
public:
  explicit Scope(const Event &details) : event(details) {
    if (is_watching()) [[unlikely]]
      event.begin();
  }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() {
    if (is_watching()) [[unlikely]]
      event.end();
  }

  Event event;
};

struct Construct {
  ConstructKind kind;
  int device;

  void begin() const;
  void end() const;
};

struct Launch {
  unsigned teams;

  void begin() const;
  void end() const;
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

  void begin() const;
  void end() const;
};

} // namespace gangway::llvm::ompt
