#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace gangway::optimizer {
namespace {

using formats::ptx::BadCode;
using formats::ptx::Lexer;
using formats::ptx::Token;

/// A declaration or definition at the top level of a text. Its views point into that text.
struct Item {
  enum class Linkage { local, visible, weak, external };

  Linkage linkage = Linkage::local;
  std::optional<Symbol::Kind> kind;
  bool is_defined = false;
  std::string_view name;
  std::string_view text;
  /// In order: the names that may be symbols, its own among them, and the files of `.loc`.
  std::vector<Token> mentions;
  std::string final_name;
};

struct Object {
  std::deque<Item> items;
  /// The item that says most about each name.
  std::unordered_map<std::string_view, Item *> named;
  std::unordered_map<std::string_view, std::string_view> aliases;
  /// The program's number for each of its own numbers of files.
  std::unordered_map<std::string_view, std::size_t> files;
};

/// Gives the closing brace. A function may be called `add`, so opcodes are told by their place.
Token read_body(Lexer &lexer, Item &item) {
  bool expects_opcode = true;
  for (std::size_t depth = 1;;) {
    const Token token = lexer.take();
    if (token.kind == Token::Kind::name && !token.text.starts_with('%')) {
      if (!std::exchange(expects_opcode, false))
        item.mentions.push_back(token);
    } else if (token.text == ";" || token.text == ":") {
      expects_opcode = true;
    } else if (token.text == ".loc") {
      item.mentions.push_back(lexer.take());
    } else if (token.text == "{") {
      ++depth;
    } else if (token.text == "}" && --depth == 0) {
      return token;
    }
  }
}

void note_directive(Item &item, std::string_view word) {
  if (word == ".visible")
    item.linkage = Item::Linkage::visible;
  else if (word == ".weak" || word == ".common")
    item.linkage = Item::Linkage::weak;
  else if (word == ".extern")
    item.linkage = Item::Linkage::external;
  else if (word == ".func" || word == ".entry")
    item.kind = word == ".func" ? Symbol::Kind::function : Symbol::Kind::kernel;
  else if (word == ".global" || word == ".const" || word == ".shared")
    item.kind = Symbol::Kind::variable;
}

Item read_item(Lexer &lexer) {
  Item item;
  const char *const start = lexer.peek().text.data();
  while (!item.kind && lexer.at(Token::Kind::dotted))
    note_directive(item, lexer.take().text);
  if (!item.kind)
    lexer.fail_expecting("a function or a variable");
  const bool is_variable = item.kind == Symbol::Kind::variable;
  Token token;
  for (bool is_in_list = false; token.text != ";" && !item.is_defined;) {
    token = lexer.take();
    if (token.text == "{" && !is_variable) {
      token = read_body(lexer, item);
      item.is_defined = true;
    } else if (!is_variable && (token.text == "(" || token.text == ")")) {
      is_in_list = token.text == "(";
    } else if (token.kind == Token::Kind::name && !is_in_list && !(is_variable && lexer.at("("))) {
      if (item.name.empty())
        item.name = token.text;
      item.mentions.push_back(token);
    }
  }
  if (item.name.empty())
    lexer.fail("a declaration has no name");
  item.is_defined |= is_variable && item.linkage != Item::Linkage::external;
  item.text = {start, token.text.data() + 1};
  return item;
}

/// 60 for `6.0`, and for `sm_60`.
int read_release(Lexer &lexer) {
  std::string digits(lexer.peek().text.substr(lexer.peek().text.starts_with("sm_") ? 3 : 0));
  std::erase(digits, '.');
  if (digits.empty() || digits.size() > 3 || digits.find_first_not_of("0123456789") != digits.npos)
    lexer.fail_expecting("a version or a target");
  lexer.take();
  return std::stoi(digits);
}

class Linker {
public:
  void read(std::string_view text) {
    Object &object = objects_.emplace_back();
    for (Lexer lexer(text.substr(0, text.find('\0'))); !lexer.at(Token::Kind::end);) {
      if (lexer.accept(".version")) {
        program_.version = std::max(program_.version, read_release(lexer));
      } else if (lexer.accept(".target")) {
        program_.target = std::max(program_.target, read_release(lexer));
      } else if (lexer.accept(".address_size")) {
        lexer.expect("64");
      } else if (lexer.accept(".file")) {
        object.files[lexer.take().text] = program_.files.size() + 1;
        if (!lexer.at(Token::Kind::string))
          lexer.fail_expecting("a file's name");
        program_.files.emplace_back(lexer.take().text);
      } else if (lexer.accept(".alias")) {
        const std::string_view alias = lexer.expect_name();
        lexer.expect(",");
        object.aliases[alias] = lexer.expect_name();
        lexer.expect(";");
      } else {
        Item &item = object.items.emplace_back(read_item(lexer));
        if (Item *&known = object.named[item.name]; known == nullptr || item.is_defined)
          known = &item;
      }
    }
  }

  Program finish() && {
    for (Object &object : objects_)
      export_names(object);
    // What no text defines is the driver's.
    for (Object &object : objects_)
      for (Item &item : object.items)
        if (!item.is_defined && resolve(object, item.name) == nullptr)
          choose_name(*(exported_[item.name] = &item));
    for (const bool is_first_round : {true, false})
      for (Object &object : objects_)
        for (Item &item : object.items)
          if (item.final_name.empty() && resolve(object, item.name) == &item &&
              (!is_first_round ||
               (item.kind != Symbol::Kind::variable && item.linkage != Item::Linkage::local)))
            choose_name(item);
    for (const Object &object : objects_)
      for (const Item &item : object.items)
        if (!item.final_name.empty())
          program_.symbols[item.final_name] = renamed(object, item);
    return std::move(program_);
  }

private:
  void export_names(Object &object) {
    const auto add = [&](std::string_view name, Item::Linkage linkage, Item &item) {
      if (linkage == Item::Linkage::local)
        return;
      Item *&known = exported_[name];
      if (linkage != Item::Linkage::weak && !strong_.emplace(name).second)
        throw BadCode(fmt::format("{} is defined twice", name));
      if (known == nullptr || linkage != Item::Linkage::weak)
        known = &item;
    };
    for (Item &item : object.items)
      if (item.is_defined)
        add(item.name, item.linkage, item);
    for (const auto &[alias, target] : object.aliases) {
      if (!object.named.contains(alias) || !object.named.contains(target))
        throw BadCode(fmt::format("the alias {} is not declared", alias));
      add(alias, object.named[alias]->linkage, *object.named[target]);
      object.named[alias] = object.named[target];
    }
  }

  /// Null if the name is no symbol's in that text.
  const Item *resolve(const Object &object, std::string_view name) const {
    const auto own = object.named.find(name);
    if (own == object.named.end())
      return nullptr;
    if (own->second->is_defined && own->second->linkage == Item::Linkage::local)
      return own->second;
    const auto found = exported_.find(own->second->name);
    return found != exported_.end() ? found->second : nullptr;
  }

  void choose_name(Item &item) {
    item.final_name = item.name;
    while (!program_.symbols.try_emplace(item.final_name).second)
      item.final_name = fmt::format("{}$link{}", item.name, ++renamings_);
  }

  Symbol renamed(const Object &object, const Item &item) const {
    Symbol symbol{item.kind.value_or(Symbol::Kind::variable), item.is_defined};
    const char *done = item.text.data();
    for (const Token &mention : item.mentions) {
      std::string replacement;
      if (mention.kind != Token::Kind::name) {
        const auto file = object.files.find(mention.text);
        if (file == object.files.end())
          throw BadCode(fmt::format("line {}: there is no file {}", mention.line, mention.text));
        replacement = std::to_string(file->second);
      } else if (const Item *const named = resolve(object, mention.text)) {
        replacement = named->final_name;
        if (&mention != item.mentions.data())
          symbol.references.insert(replacement);
      } else {
        continue;
      }
      symbol.text.append(done, mention.text.begin()).append(replacement);
      done = mention.text.data() + mention.text.size();
    }
    symbol.text.append(done, item.text.data() + item.text.size());
    return symbol;
  }

  Program program_;
  std::deque<Object> objects_;
  std::unordered_map<std::string_view, Item *> exported_;
  std::set<std::string_view> strong_;
  std::size_t renamings_ = 0;
};

} // namespace

Program link(std::span<const std::string_view> texts) {
  Linker linker;
  for (const std::string_view text : texts)
    linker.read(text);
  return std::move(linker).finish();
}

} // namespace gangway::optimizer
