/// Reads the variables that the compilers' own runtimes document. Pure functions.
#pragma once

#include "formats/environment.hpp"
#include "plugin/status/failure.hpp"

namespace gangway {

/// The fields that `read` has filled, unless a variable made no sense.
template <class Fields>
Result<Fields> if_read(const formats::VariableReader &read, const Fields &fields) {
  if (read.complaint.empty())
    return fields;
  return std::unexpected(
      Failure::found(Cause::defect, read.complaint, "correct the variable, or unset it"));
}

} // namespace gangway
