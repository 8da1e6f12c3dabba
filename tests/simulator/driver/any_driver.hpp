/// What the tests that run on both drivers need of one. A test program is linked with
/// cuda_driver.cpp or with hsa_driver.cpp. Functions that return `int` give the driver's own code;
/// the others throw when a call fails.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace gangway::harness::any {

using Address = std::uint64_t;

struct Vocabulary {
  std::string start_call;
  std::string allocate_call;
  std::string release_call;
  std::string visible_devices;
  /// The first is the default.
  std::array<std::string, 3> architectures;
  /// A setting that is only for the other driver.
  std::string foreign_architecture;
  std::string foreign_fault;
  std::string full_name;
  int full;
  int too_large;
  int bad_argument;
  int not_allocated;
  int not_started;
  int in_a_child;
  int bad_address;
  /// CUDA's header does not say which of two codes a trap has.
  std::array<int, 2> trap;
};
extern const Vocabulary driver;

/// Why the sample kernels can't be made here, or nothing.
std::string missing_tools();
int start_driver();
int count_devices(int &count);

/// It makes no allocation of its own. Copies return when the bytes have arrived.
class Gpu {
public:
  explicit Gpu(int ordinal = 0);

  int ordinal() const { return ordinal_; }
  std::string architecture() const;
  std::string identity() const;
  bool reaches_host_memory() const;
  std::size_t total_bytes() const;
  std::size_t free_bytes() const;

  int allocate(Address *address, std::size_t bytes) const;
  int release(Address address) const;
  int upload(Address to, const void *from, std::size_t bytes) const;
  int download(void *to, Address from, std::size_t bytes) const;
  /// Returns the address for the GPU.
  Address pin(void *memory, std::size_t bytes) const;
  void unpin(void *memory) const;

private:
  int ordinal_;
};

/// Queued work. Each lane keeps its own order, and has none with the others.
class Lanes {
public:
  enum Lane { first, second, third };
  using Mark = std::size_t;

  explicit Lanes(const Gpu &gpu);
  /// Waits for all work, unless some has failed.
  ~Lanes();

  /// Sixteen words of host memory that kernels reach at the same address, zero at first.
  volatile std::uint32_t *pinned() const;

  /// *word = *word * 10 + digit, so that a word's digits tell the order in which kernels ran.
  void append(Lane lane, Address word, std::uint32_t digit);
  void copy_word(Lane lane, Address to, Address from);
  /// Sets words[1], then spins until words[0] is set.
  void wait_for_host(Lane lane, Address words);
  /// Adds 1 to the word until it is `rally_length`, but spins while its lowest bit is `skipped`.
  void rally(Lane lane, Address word, std::uint32_t skipped);
  static constexpr std::uint32_t rally_length = 4000;
  void trap(Lane lane);
  /// Copies with the copy engine. Host memory must be pinned.
  void copy(Lane lane, Address to, Address from, std::size_t bytes);

  /// Names the lane's work so far, of which there must be some.
  Mark mark(Lane lane);
  /// The lane's next work comes after the mark.
  void follow(Lane lane, Mark mark);
  void wait(Mark mark);
  bool is_idle(Lane lane);
  int finish(Lane lane);

private:
  struct State;
  std::unique_ptr<State> state_;
};

void check(int code);
/// Polls, calling no driver function. False after a wait far longer than any test needs.
bool eventually(const std::function<bool()> &condition);

/// Device memory, filled with one byte.
class Block {
public:
  Block(const Gpu &gpu, std::size_t bytes, unsigned char fill = 0);
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block() { gpu_.release(address_); }

  operator Address() const { return address_; }
  std::uint32_t word(std::size_t index = 0) const;

private:
  Gpu gpu_;
  Address address_ = 0;
};

/// The first device, with something to work on.
struct Bench : Gpu, Lanes {
  Bench() : Lanes(static_cast<const Gpu &>(*this)) {}
  void finish_all();

  Block memory{*this, 64};
  volatile std::uint32_t *const words = pinned();
  const Address host = reinterpret_cast<Address>(words);
};

/// Holds a lane up with a running kernel until it is opened. A real driver may wait for that kernel
/// in any call that allocates or frees, so a gate is the last thing that a test declares.
class Gate {
public:
  /// Returns once the kernel runs, which nothing but time may be needed for.
  Gate(Bench &bench, Lanes::Lane lane);
  Gate(const Gate &) = delete;
  Gate &operator=(const Gate &) = delete;
  ~Gate() { open(); }
  void open() { words_[0] = 1; }

private:
  volatile std::uint32_t *words_;
};

/// Whether the lane's work is still unfinished after it has had time to finish.
bool is_held_up(Lanes &lanes, Lanes::Lane lane);

} // namespace gangway::harness::any
