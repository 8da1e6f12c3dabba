/// Reads the variables that the compilers' own runtimes document.
#pragma once

#include "plugin/status/failure.hpp"
#include "text/environment.hpp"

namespace gangway {

/// Leaves the field alone if the variable is unset or empty.
template <class Field, class Parse>
Result<> read_variable(const char *name, Field &field, Parse parse) {
  text::VariableReader read;
  read(name, field, parse);
  if (!read.complaint.empty())
    return std::unexpected(
        Failure::found(Cause::defect, read.complaint, "correct the variable, or unset it"));
  return {};
}

} // namespace gangway
