#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace gangway::cli {

/// A command can't do what it was asked. The text names the cause; `main` prints it and exits
/// with 2.
class Refusal : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
  template <class First, class... Rest>
  Refusal(fmt::format_string<First, Rest...> text, First &&first, Rest &&...rest)
      : runtime_error(fmt::format(text, std::forward<First>(first), std::forward<Rest>(rest)...)) {}
};

} // namespace gangway::cli
