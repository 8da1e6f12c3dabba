/// The words for what rules a pass out. Pure functions.
#pragma once

#include "plugin/optimizer/openmp/report.hpp"

#include <expected>
#include <string_view>

namespace gangway::optimizer {

template <class T = void>
using Eligible = std::expected<T, Obstacle>;

inline std::unexpected<Obstacle> ruled_out(std::string what, std::string cure = {}) {
  return std::unexpected(Obstacle{std::move(what), std::move(cure)});
}

bool is_in_libgomp(std::string_view function);

/// Names the construct for which GCC calls this function of libgomp's.
std::unexpected<Obstacle> ruled_out_by_call(std::string_view function);

} // namespace gangway::optimizer
