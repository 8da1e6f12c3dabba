/// Programs that are linked with Gangway, to load it with no wrapper or variable.
#pragma once

#include "cli/program/loader.hpp"

namespace gangway::cli {

/// Whether a plugin or a libomptarget is Gangway's.
bool is_ours(const Loader::Object &plugin);

/// Whether a library takes the calls of Clang's code, under one of LLVM's names or under Gangway's.
bool is_omptarget(const Loader::Object &object);

/// What a program loads while none of Gangway's plugin folders is on LD_LIBRARY_PATH.
struct Linking {
  /// The program, or the library of its, that is linked with Gangway. Empty if none is.
  std::string linked_file;
  /// Why it does not get Gangway all the same, and the cure. Empty if it does.
  std::string obstacle;

  /// A file that is not a program is linked with nothing.
  static Linking of(const std::string &path);

  /// Throws Refusal if the program gets Gangway even under `--stock`.
  void check_stock() const;
  /// Doctor's line; empty for a program that is not linked with Gangway.
  std::string as_text() const;
};

} // namespace gangway::cli
