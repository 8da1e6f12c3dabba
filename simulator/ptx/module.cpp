#include "simulator/ptx/module.hpp"

#include "simulator/ptx/limits.hpp"

#include <fmt/format.h>

#include <charconv>
#include <unordered_set>

namespace gangway::simulator::ptx {
namespace {

void parse_header(Lexer &lexer, Module &module) {
  lexer.expect(".version");
  const std::string_view version = lexer.peek().text;
  unsigned major = 0;
  const char *dot = std::from_chars(version.begin(), version.end(), major).ptr;
  if (!lexer.at(Token::Kind::number) || version.end() - dot != 2 || *dot != '.' || major > 99)
    lexer.fail_expecting("a version such as 6.0");
  module.version = static_cast<int>(major) * 10 + (dot[1] - '0');
  lexer.take();

  lexer.expect(".target");
  do {
    const std::string_view word = lexer.expect_name();
    if (word.starts_with("sm_"))
      std::from_chars(word.begin() + 3, word.end(), module.target);
  } while (lexer.accept(","));
  if (module.target == 0)
    lexer.fail(".target names no architecture");

  // GCC's tables of functions leave it out, and NVIDIA's assembler then takes the host's.
  if (lexer.accept(".address_size"))
    lexer.expect("64");
}

std::vector<Variable> parse_parameters(Lexer &lexer) {
  std::vector<Variable> parameters;
  if (!lexer.accept("("))
    return parameters;
  if (!lexer.at(")"))
    do
      parameters.push_back(parse_variable(lexer));
    while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

void parse_tuning(Lexer &lexer, FunctionSource &function) {
  for (;;) {
    if (lexer.accept(".maxntid") || lexer.accept(".reqntid")) {
      std::uint64_t threads = 1;
      do
        threads = std::min<std::uint64_t>(threads * lexer.expect_count(), 1024);
      while (lexer.accept(","));
      function.max_threads = threads;
    } else if (lexer.accept(".minnctapersm") || lexer.accept(".maxnreg")) {
      lexer.expect_count();
    } else if (!lexer.accept(".noreturn")) {
      return;
    }
  }
}

/// Variables that outlive a call need their place before the function is first translated.
void delimit_body(Lexer &lexer, Module &module, FunctionSource &function) {
  const Token opening = lexer.peek();
  lexer.expect("{");
  Token last = opening;
  bool names_symbols = false;
  // Whether one of the function's own names is used rightly is the translator's affair.
  std::unordered_set<std::string_view> own_stems;
  for (const std::vector<Variable> *list : {&function.results, &function.parameters})
    for (const Variable &parameter : *list)
      own_stems.insert(stem_of(parameter.name));
  for (int depth = 1; depth > 0;) {
    const bool is_suffix = lexer.peek().attached && last.kind != Token::Kind::symbol;
    if (lexer.at(Token::Kind::dotted) && !is_suffix &&
        (lexer.at(".shared") || lexer.at(".global") || lexer.at(".const"))) {
      for (Variable &variable : parse_variables(lexer)) {
        variable.function = function.name;
        module.variables.push_back(std::move(variable));
      }
      last = opening;
      continue;
    }
    last = lexer.take();
    if (last.kind == Token::Kind::symbol) {
      depth += (last.text == "{" ? 1 : 0) - (last.text == "}" ? 1 : 0);
      names_symbols = names_symbols && last.text != ";";
    } else if (last.kind == Token::Kind::name && !last.text.starts_with('%')) {
      if (names_symbols) {
        function.mentions.push_back(last.text);
        if (!own_stems.contains(stem_of(last.text)))
          function.outside_mentions.push_back(last.text);
        continue;
      }
      names_symbols = last.text == "cvta" || last.text == "mov" || last.text == "call";
      if (const bool is_opcode = lexer.at(Token::Kind::dotted); !is_opcode)
        own_stems.insert(stem_of(last.text));
    }
  }
  function.body = {opening.text.begin(), last.text.end()};
  function.body_line = opening.line;
}

void parse_function(Lexer &lexer, Module &module, Linkage linkage) {
  FunctionSource function;
  function.linkage = linkage;
  function.is_kernel = lexer.take().text == ".entry";
  if (!function.is_kernel)
    function.results = parse_parameters(lexer);
  function.name = lexer.expect_name();
  function.parameters = parse_parameters(lexer);
  parse_tuning(lexer, function);
  if (!lexer.accept(";"))
    delimit_body(lexer, module, function);
  module.functions.push_back(std::move(function));
}

Linkage parse_linkage(Lexer &lexer) {
  if (lexer.accept(".extern"))
    return Linkage::external;
  if (lexer.accept(".visible"))
    return Linkage::visible;
  if (lexer.accept(".weak"))
    return Linkage::weak;
  return lexer.accept(".common") ? Linkage::common : Linkage::internal;
}

void parse_file(Lexer &lexer, Module &module) {
  const std::uint64_t number = lexer.expect_count();
  if (!lexer.at(Token::Kind::string))
    lexer.fail_expecting("a file name");
  const std::string_view quoted = lexer.take().text;
  module.files[number] = quoted.substr(1, quoted.size() - 2);
  while (lexer.accept(","))
    lexer.expect_literal();
}

void skip_through(Lexer &lexer, std::string_view end) {
  while (lexer.take().text != end) {
  }
}

void parse_directive(Lexer &lexer, Module &module) {
  if (lexer.accept(".file")) {
    parse_file(lexer, module);
  } else if (lexer.accept(".alias")) {
    const std::string_view alias = lexer.expect_name();
    lexer.expect(",");
    module.aliases[alias] = lexer.expect_name();
    lexer.expect(";");
  } else if (lexer.accept(".pragma")) {
    skip_through(lexer, ";");
  } else if (lexer.accept(".section")) {
    skip_through(lexer, "}");
  } else if (lexer.at(".loc")) {
    lexer.skip_rest_of_line(lexer.peek().line);
  } else {
    const Linkage linkage = parse_linkage(lexer);
    if (lexer.at(".func") || lexer.at(".entry")) {
      parse_function(lexer, module, linkage);
      return;
    }
    if (!lexer.at(".global") && !lexer.at(".const") && !lexer.at(".shared"))
      lexer.fail_expecting("a function, a variable or a directive that the software device has");
    for (Variable &variable : parse_variables(lexer)) {
      variable.linkage = linkage;
      module.variables.push_back(std::move(variable));
    }
  }
}

/// A driver refuses the whole module for a name that nothing declares, even in a function that is
/// never called. GCC 12 writes such code for some virtual tables.
void check_declarations(const Module &module) {
  std::unordered_set<std::string_view> declared{"_", "WARP_SZ"};
  for (const Variable &variable : module.variables)
    declared.insert(variable.name);
  for (const FunctionSource &function : module.functions)
    declared.insert(function.name);
  for (const FunctionSource &function : module.functions)
    for (const std::string_view name : function.outside_mentions)
      if (!declared.contains(name))
        throw BadCode(fmt::format("in {}, '{}' is not declared", function.name, name));
}

std::string_view within_limit(std::string_view source) {
  if (source.size() > longest_text)
    throw BadCode(fmt::format("the text is longer than the limit of {} bytes", longest_text));
  return source;
}

} // namespace

Module::Module(std::string_view source) : text(within_limit(source)) {
  Lexer lexer(text);
  parse_header(lexer, *this);
  while (!lexer.at(Token::Kind::end))
    parse_directive(lexer, *this);
  check_declarations(*this);
}

} // namespace gangway::simulator::ptx
