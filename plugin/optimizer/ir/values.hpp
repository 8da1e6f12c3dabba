#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace gangway::optimizer {

/// Two registers with the same `Value` hold the same bits.
using Value = std::uint32_t;

/// Numbers values by what they are computed from. Each is a constant plus multiples of unknowns,
/// in the wrapping arithmetic of its width, so `(x + 1) * 8 - 8 * x` is 8. Used by one thread.
class Values {
public:
  Value constant(unsigned width, std::uint64_t bits);
  /// The same key gives the same value.
  Value unknown(unsigned width, const std::string &key);
  /// `left + factor * right`
  Value sum(Value left, Value right, std::int64_t factor = 1);
  Value product(Value left, Value right);
  /// Records that `wide` is `narrow` with more bits.
  void note_extension(Value wide, Value narrow);
  /// Its low bits.
  Value truncation(Value value, unsigned width);

  unsigned width(Value value) const { return forms_[value].width; }
  /// Its bits, if it is a constant.
  std::optional<std::uint64_t> bits(Value value) const;

private:
  /// An unknown's number, and its factor.
  using Term = std::pair<std::uint64_t, std::uint64_t>;
  struct Form {
    unsigned width = 0;
    std::uint64_t constant = 0;
    std::vector<Term> terms;
  };

  std::uint64_t unknown_number(const std::string &key);
  Value number(Form form);

  std::vector<Form> forms_;
  /// By an unknown's number: the value that it extends.
  std::unordered_map<std::uint64_t, Value> extended_;
  std::unordered_map<std::string, Value> numbers_;
  std::unordered_map<std::string, std::uint64_t> unknowns_;
};

inline std::uint64_t truncated(std::uint64_t bits, unsigned width) {
  return bits << (64 - width) >> (64 - width);
}

inline std::int64_t sign_extended(std::uint64_t bits, unsigned width) {
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

/// Adds a number's bytes to a key.
inline void extend_key(std::string &key, std::uint64_t number) {
  key.append(reinterpret_cast<const char *>(&number), sizeof number);
}

} // namespace gangway::optimizer
