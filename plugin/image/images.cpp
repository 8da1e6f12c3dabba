#include "plugin/image/images.hpp"

#include "plugin/image/byte_search.hpp"

#include <elf.h>

#include <algorithm>
#include <charconv>

namespace gangway::image {
namespace {

/// The number that follows `word`, after any blanks and `prefix`; tenths count if it has a dot.
int number_after(std::string_view text, std::string_view word, std::string_view prefix) {
  const std::size_t start = text.find(word);
  if (start == std::string_view::npos)
    return 0;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", start + word.size()), text.size()));
  if (!text.starts_with(prefix))
    return 0;
  unsigned char whole = 0;
  const char *stop = std::from_chars(text.begin() + prefix.size(), text.end(), whole).ptr;
  return text.end() - stop >= 2 && *stop == '.' ? whole * 10 + (stop[1] - '0') : whole;
}

} // namespace

void Images::search(std::string_view bytes) {
  for_each_occurrence(bytes, "// BEGIN PREAMBLE\n", [&](std::string_view text) {
    const std::string preamble = copy_of_start(text, 128);
    ptx_target = std::max(ptx_target, number_after(preamble, ".target", "sm_"));
    ptx_version = std::max(ptx_version, number_after(preamble, ".version", ""));
  });
  formats::ReadBudget budget(bytes.size());
  for_each_occurrence(bytes, ELFMAG, [&](std::string_view file) {
    // What only starts like a code object may be a short string of the program's.
    if (!AmdTarget::of_file(copy_of_start(file, sizeof(Elf64_Ehdr))))
      return;
    if (const auto code = AmdCodeObject::at(file, budget); code && code->is_libgomps())
      amd_target = code->target();
  });
  exceeded_budget = exceeded_budget || budget.is_exceeded();
}

} // namespace gangway::image
