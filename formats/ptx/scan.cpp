#include "formats/ptx/scan.hpp"

#include "formats/byte_search.hpp"
#include "formats/values.hpp"

#include <charconv>
#include <cstring>

namespace gangway::formats::ptx {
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

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

} // namespace

Header newest_gcc_header(std::string_view bytes) {
  Header newest;
  for_each_occurrence(bytes, gcc_preamble, [&](std::string_view text) {
    const std::string preamble = copy_of_start(text, 128);
    newest.target = std::max(newest.target, number_after(preamble, ".target", "sm_"));
    newest.version = std::max(newest.version, number_after(preamble, ".version", ""));
  });
  return newest;
}

bool gcc_defines(std::string_view text, std::string_view name) {
  const std::string marker = std::string(" DEF: ").append(name).append("\n");
  return memmem(text.data(), text.size(), marker.data(), marker.size()) != nullptr;
}

std::vector<GlobalFunction> gcc_global_functions(std::string_view text) {
  constexpr std::string_view marker = "// BEGIN GLOBAL FUNCTION DE";
  std::vector<GlobalFunction> functions;
  for (std::size_t at = 0; (at = text.find(marker, at)) != std::string_view::npos;) {
    at += marker.size();
    const std::string_view rest = first_line(text.substr(at));
    functions.push_back({rest.substr(rest.find(' ') + 1), rest.starts_with("F:")});
  }
  return functions;
}

std::vector<std::string_view> extern_function_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for_each_occurrence(text, ".extern .func",
                      [&](std::string_view rest) { lines.push_back(first_line(rest)); });
  return lines;
}

LlvmOutline llvm_outline(std::string_view text) {
  LlvmOutline outline;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with(".target sm_")) {
      line.remove_prefix(line.find('_') + 1);
      outline.target = static_cast<int>(
          parse_number(line.substr(0, line.find_first_not_of("0123456789")), 0, 999).value_or(0));
    } else if (line.starts_with('.') && !line.starts_with(".extern") &&
               (line.contains(".global ") || line.contains(".const ") ||
                line.contains(".entry "))) {
      line = trim(line.substr(0, line.find_first_of("[=;(")));
      outline.definitions.push_back(
          {line.substr(line.find_last_of(" \t") + 1), line.starts_with(".weak")});
    }
  }
  return outline;
}

} // namespace gangway::formats::ptx
