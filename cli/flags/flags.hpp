#pragma once

#include <optional>
#include <string>

namespace gangway::cli {

/// The flags with which a compiler builds for the vendors' GPUs and for the software devices. They
/// go after the source files. The compiler is run, to learn what it is. Throws Refusal.
std::string compile_flags(const std::string &compiler, const std::string &kinds,
                          const std::optional<std::string> &architectures, bool for_openacc);

} // namespace gangway::cli
