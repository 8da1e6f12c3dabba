/// Lines on standard error in the form that LLVM's runtime gives them, which scripts and tests
/// match. Those about mapping are in mapping/info_log.hpp. Thread-safe.
#pragma once

#include "plugin/hal/backend.hpp"

#include <atomic>
#include <cstdio>

namespace gangway::llvm {

enum InfoBit : std::uint32_t {
  show_arguments = 0x01,
  show_hits = 0x02,
  show_table = 0x04,
  show_changes = 0x08,
  show_launches = 0x10,
  show_copies = 0x20,
  show_unmatched = 0x40,
};

inline constexpr const char *mandatory_failure =
    "omptarget fatal error 1: failure of target construct while offloading is mandatory\n";

/// Writes control characters out.
void print_lines(std::string_view lines, std::FILE *stream = stderr);

/// The bits of LIBOMPTARGET_INFO, which `__tgt_set_info_flag` replaces.
std::atomic<std::uint32_t> &info_flags();

bool traces_launches();
void trace_launch(int device, std::string_view kernel, const LaunchShape &shape,
                  std::string_view mode);
/// Says that only some of the program's files have this clause of `omp requires`.
void print_inconsistency(std::string_view clause);
/// Says that OMP_TARGET_OFFLOAD=mandatory keeps a construct from the host.
void print_mandatory_failure();
/// Says why a routine is about to return failure.
void print_routine_error(std::string_view text);

} // namespace gangway::llvm
