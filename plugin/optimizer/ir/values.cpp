#include "plugin/optimizer/ir/values.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

/// A longer sum is an unknown of its own, which bounds the work for each instruction.
constexpr std::size_t most_terms = 16;

} // namespace

std::uint64_t Values::unknown_number(const std::string &key) {
  return unknowns_.try_emplace(key, unknowns_.size()).first->second;
}

Value Values::number(Form form) {
  std::ranges::sort(form.terms);
  std::vector<Term> terms;
  for (const Term &term : form.terms) {
    if (terms.empty() || terms.back().first != term.first)
      terms.emplace_back(term.first, 0);
    terms.back().second = truncated(terms.back().second + term.second, form.width);
  }
  std::erase_if(terms, [](const Term &term) { return term.second == 0; });
  form.terms = std::move(terms);
  form.constant = truncated(form.constant, form.width);

  std::string key(1, static_cast<char>(form.width));
  extend_key(key, form.constant);
  for (const auto &[unknown, factor] : form.terms) {
    extend_key(key, unknown);
    extend_key(key, factor);
  }
  if (form.terms.size() > most_terms)
    return unknown(form.width, "+" + key);
  const auto [found, is_new] = numbers_.try_emplace(std::move(key), forms_.size());
  if (is_new)
    forms_.push_back(std::move(form));
  return found->second;
}

Value Values::constant(unsigned width, std::uint64_t bits) { return number({width, bits}); }

Value Values::unknown(unsigned width, const std::string &key) {
  return number({width, 0, {{unknown_number(key), 1}}});
}

Value Values::sum(Value left, Value right, std::int64_t factor) {
  Form form = forms_[left];
  form.constant += forms_[right].constant * factor;
  for (const auto &[unknown, its_factor] : forms_[right].terms)
    form.terms.emplace_back(unknown, its_factor * factor);
  return number(std::move(form));
}

Value Values::product(Value left, Value right) {
  const Form &first = forms_[left];
  const Form &second = forms_[right];
  Form form{first.width, first.constant * second.constant};
  for (const auto &[unknown, factor] : second.terms)
    form.terms.emplace_back(unknown, factor * first.constant);
  for (const auto &[unknown, factor] : first.terms) {
    form.terms.emplace_back(unknown, factor * second.constant);
    for (const auto &[other, other_factor] : second.terms) {
      std::string key = "*";
      extend_key(key, std::min(unknown, other));
      extend_key(key, std::max(unknown, other));
      form.terms.emplace_back(unknown_number(key), factor * other_factor);
    }
  }
  return number(std::move(form));
}

void Values::note_extension(Value wide, Value narrow) {
  extended_[forms_[wide].terms.at(0).first] = narrow;
}

Value Values::truncation(Value value, unsigned width) {
  const Form form = forms_[value];
  Value total = constant(width, form.constant);
  for (const auto &[wide, factor] : form.terms) {
    std::string key{'<', static_cast<char>(width)};
    extend_key(key, wide);
    const auto narrow = extended_.find(wide);
    const bool is_known = narrow != extended_.end() && forms_[narrow->second].width == width;
    total = sum(total, is_known ? narrow->second : unknown(width, key),
                static_cast<std::int64_t>(factor));
  }
  return total;
}

std::optional<std::uint64_t> Values::bits(Value value) const {
  return forms_[value].terms.empty() ? std::optional(forms_[value].constant) : std::nullopt;
}

} // namespace gangway::optimizer
