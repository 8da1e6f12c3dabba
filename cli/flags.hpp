#pragma once

#include <optional>
#include <string>

namespace gangway::cli {

/// The flags with which a compiler builds for the vendor's GPUs and for the software device. They
/// go after the source files. The compiler is run, to learn what it is. Throws Refusal.
std::string compile_flags(const std::string &compiler, const std::string &vendor,
                          const std::optional<std::string> &architecture);

} // namespace gangway::cli
