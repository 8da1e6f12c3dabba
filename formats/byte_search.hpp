/// Searches a program's memory without calling the C library. A sanitizer intercepts `memmem`,
/// `memchr`, `memcmp` and `memcpy`, and ends the program when one of them reads the padding between
/// two of its variables. Pure functions.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace gangway::formats {

/// Calls `visit` with the bytes from each occurrence of `pattern` on.
template <class Visit>
void for_each_occurrence(std::string_view bytes, std::string_view pattern, Visit visit) {
  const std::boyer_moore_horspool_searcher searcher(pattern.begin(), pattern.end());
  for (const char *next = bytes.begin();
       (next = std::search(next, bytes.end(), searcher)) != bytes.end(); next += pattern.size())
    visit(std::string_view(next, bytes.end()));
}

inline bool occurs_in(std::string_view bytes, std::string_view pattern) {
  const std::boyer_moore_horspool_searcher searcher(pattern.begin(), pattern.end());
  return std::search(bytes.begin(), bytes.end(), searcher) != bytes.end();
}

/// A copy of at most `count` of the first bytes, which any function may read.
inline std::string copy_of_start(std::string_view bytes, std::size_t count) {
  std::string copy(std::min(count, bytes.size()), '\0');
  // Through a plain pointer, the compiler would turn the loop into `memcpy`.
  const volatile char *source = bytes.data();
  for (char &byte : copy)
    byte = *source++;
  return copy;
}

} // namespace gangway::formats
