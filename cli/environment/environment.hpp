/// Turns the options of `run` and `env` into environment variables. Not thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gangway::cli {

struct Vendors {
  bool cuda = false;
  bool hsa = false;

  /// Parses `cuda`, `hsa` or both. Throws a Refusal that speaks of `subject`.
  static Vendors parse(std::string_view subject, std::string_view list);
};

struct Options {
  bool require_device = false;
  std::optional<std::string> policy;
  std::optional<std::string> log;
  bool plain = false;
  bool overlap_nowait = false;
  bool optimize = false;
  bool bind = false;
  bool summary = false;
  std::optional<std::string> trace;
  bool stock = false;
  std::optional<std::string> simulate;
  std::optional<std::string> devices;
  std::optional<std::string> architectures;
  std::optional<std::string> memory;
  bool shared_memory = false;
  bool apu = false;
  bool no_peer_access = false;
  bool check = false;
  std::optional<std::string> kernel_time;
  std::optional<std::string> link;
  std::vector<std::string> faults;

  Vendors simulated() const {
    return simulate ? Vendors::parse("--simulate", *simulate) : Vendors{};
  }
};

struct Variable {
  std::string name;
  std::string value;
};

/// Sets the variables in this process, and returns them. They are then read as the plugin and the
/// software driver will read them, so that a bad value is refused before a program starts.
std::vector<Variable> apply(const Options &options);

/// The variable that an option such as `--log` sets; empty if it has none.
std::string_view variable_of(std::string_view option);

/// The commands that set the variables in a POSIX shell.
std::string as_exports(const std::vector<Variable> &variables);

/// Under `--bind`, leaves a rank only its own of the MIG instances in CUDA_VISIBLE_DEVICES. The
/// plugin does so too, but is too late where `MPI_Init` starts the driver.
void bind_to_mig_instance();

} // namespace gangway::cli
