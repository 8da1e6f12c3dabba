#pragma once

#include <stdexcept>

namespace gangway::cli {

/// A command can't do what it was asked. The text names the cause; `main` prints it and exits
/// with 2.
class Refusal : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace gangway::cli
