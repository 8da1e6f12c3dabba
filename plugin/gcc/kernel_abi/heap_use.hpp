#pragma once

#include <span>
#include <string_view>

namespace gangway::gcc {

/// Whether the regions in an image's PTX can take memory from the device's heap, beyond the little
/// that libgomp takes for each resident team. It errs towards true. A pure function.
bool may_use_heap(std::span<const std::string_view> texts);

} // namespace gangway::gcc
