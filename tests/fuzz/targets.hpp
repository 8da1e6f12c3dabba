/// Each target gives any bytes to one family of Gangway's parsers. libFuzzer and the replay of the
/// seeds call the same functions. They are not thread-safe.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <expected>
#include <string>
#include <string_view>

namespace gangway::fuzz {

/// What was understood, in a few words, or why the input was refused.
using Outcome = std::expected<std::string, std::string>;

/// PTX texts with a NUL between them. They are linked and loaded, and each function is translated.
Outcome read_ptx(std::string_view input);
/// Such texts from GCC, for the optimizer to rewrite.
Outcome read_optimizer(std::string_view input);
/// A device image: an AMD code object or a cubin, bare or in LLVM's offload container.
Outcome read_elf(std::string_view input);
/// An executable or a shared library.
Outcome read_program(std::string_view input);
/// A byte of `Repair` flags, and then an entry of the image cache.
Outcome read_cache(std::string_view input);
/// An environment, with a line for each `NAME=VALUE`.
Outcome read_settings(std::string_view input);

/// The fields of a cache entry to make right before it is read, since a fuzzer can't guess a hash.
enum Repair : char { repair_key = 1, repair_size = 2, repair_checksum = 4 };

/// A parser that breaks a promise is a finding, as a crash is.
inline void promise(bool holds, const char *what) {
  if (holds)
    return;
  std::fprintf(stderr, "broken promise: %s\n", what);
  std::abort();
}

} // namespace gangway::fuzz
