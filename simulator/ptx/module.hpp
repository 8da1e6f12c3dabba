#pragma once

#include "simulator/ptx/source_place.hpp"
#include "simulator/ptx/variable.hpp"

#include <map>
#include <memory>
#include <string>

namespace gangway::simulator::ptx {

struct FunctionSource {
  std::string_view name;
  Linkage linkage = Linkage::internal;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  /// The largest block, from `.maxntid` or `.reqntid`.
  std::uint64_t max_threads = 1024;
  /// The text with its braces; empty for a declaration.
  std::string_view body;
  int body_line = 0;
  /// The names without `%` in its `cvta`, `mov` and `call` instructions.
  std::vector<std::string_view> mentions;
  /// The mentions that it does not declare itself, alone or in a numbered series.
  std::vector<std::string_view> outside_mentions;
};

/// One PTX text and an index of what it declares. Function bodies are only delimited: most of an
/// image is runtime that a given program never calls. Views point into `text`, so it never moves.
/// Programs share it, and do not change it.
struct Module {
  /// Throws BadCode.
  explicit Module(std::string_view source);
  Module(const Module &) = delete;
  Module &operator=(const Module &) = delete;

  const std::string text;
  int version = 0; ///< 60 for 6.0
  int target = 0;  ///< 30 for sm_30
  std::map<std::uint64_t, std::string_view> files;
  SourceLines source_lines;
  std::vector<Variable> variables;
  std::vector<FunctionSource> functions;
  /// From a declared function's name to that of the function which it stands for.
  std::map<std::string_view, std::string_view> aliases;
};

using Modules = std::vector<std::shared_ptr<const Module>>;

} // namespace gangway::simulator::ptx
