/// Finds headers and declarations in PTX by the marks that GCC and LLVM leave. That is much faster
/// than the `Lexer`, and never fails. Pure functions, whose views point into the text.
#pragma once

#include <string_view>
#include <vector>

namespace gangway::formats::ptx {

/// The first line of each text that GCC writes.
inline constexpr std::string_view gcc_preamble = "// BEGIN PREAMBLE\n";

struct Header {
  int target = 0;  ///< 80 for sm_80
  int version = 0; ///< 60 for 6.0
};

/// The highest numbers in all of GCC's texts among the bytes; zeros if there is none. The bytes may
/// be a sanitized program's memory.
Header newest_gcc_header(std::string_view bytes);

/// Whether a text from GCC defines a function or variable of this name.
bool gcc_defines(std::string_view text, std::string_view name);

struct GlobalFunction {
  std::string_view name;
  bool is_defined = false;
};

/// The global functions that a text from GCC defines or refers to.
std::vector<GlobalFunction> gcc_global_functions(std::string_view text);

/// The lines that declare the functions of other texts, each from its `.extern .func` on.
std::vector<std::string_view> extern_function_lines(std::string_view text);

struct LlvmOutline {
  struct Definition {
    std::string_view name;
    bool is_weak = false;
  };
  int target = 0;
  /// The kernels, and the variables in global and constant memory.
  std::vector<Definition> definitions;
};

/// LLVM writes each declaration on a line of its own, with the name last before its extent, value
/// or parameters.
LlvmOutline llvm_outline(std::string_view text);

} // namespace gangway::formats::ptx
