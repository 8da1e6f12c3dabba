/// What the compiler notes of each kernel in an AMD code object.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace gangway::image {

/// The numbers in a kernel's record, by keys such as `.sgpr_count`. Empty if the file has no record
/// of it. Every read is checked against the bytes, which must outlive the result.
std::map<std::string_view, std::uint64_t> amd_kernel_numbers(std::string_view file,
                                                             std::string_view kernel);

} // namespace gangway::image
