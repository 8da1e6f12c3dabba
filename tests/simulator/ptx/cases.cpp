#include "tests/simulator/ptx/cases.hpp"

#include "tests/simulator/ptx/exact.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

namespace gangway::instructions {
namespace {

/// Beyond this many combinations of edge values, a sample is taken.
constexpr std::size_t most_combinations = 1100;
constexpr std::size_t random_cases = 96;

/// A form with one operand can afford `many`: the limits and ties of every conversion.
std::set<Bits> integer_edges(Type type, bool many) {
  std::vector<Bits> magnitudes = {0, 1, 2, 7, 100, 0x123456789abcdef1};
  for (const int place : {type.bits / 2, type.bits - 1})
    magnitudes.insert(magnitudes.end(), {(Bits{1} << place) - 1, Bits{1} << place});
  if (many) {
    for (int place = 0; place < type.bits; ++place)
      magnitudes.insert(magnitudes.end(), {(Bits{1} << place) - 1, Bits{1} << place});
    for (const Bits tie : {Bits{1} << 24, Bits{1} << 53})
      magnitudes.insert(magnitudes.end(), {tie + 1, tie + 3});
    // Just above a tie of f32, by less than f64 can hold: wrong if rounded twice.
    magnitudes.insert(magnitudes.end(), {0x4000004000000001, 0x8000008000000001});
  }
  std::set<Bits> values;
  for (const Bits magnitude : magnitudes)
    values.insert({magnitude & type.mask(), -magnitude & type.mask()});
  return values;
}

std::set<Bits> floating_edges(Type type, bool many) {
  const Bits one = from_double(type, 1);
  const Bits infinity = from_double(type, HUGE_VAL);
  const Bits least_normal = from_double(type, 2) - one;
  std::vector<Bits> magnitudes = {0,   1,       least_normal - 1, least_normal, one - 1,
                                  one, one + 1, infinity - 1,     infinity};
  for (const double value : {0.1, 0.5, 1.5, 3.0, type == f32 ? 0x1p-24 : 0x1p-53})
    magnitudes.push_back(from_double(type, value));
  if (many) {
    std::vector<double> values = {
        0.25,     2.5,      3.5,      6.25,     1e10,     1 + 0x1p-24,    1 + 0x3p-24,
        0x1p-126, 0x1p-140, 0x1p-149, 0x1p-150, 0x3p-150, 0x1.ffffffp127, 0x1p128};
    for (const int place : {7, 8, 15, 16, 23, 31, 32, 52, 63, 64})
      values.insert(values.end(), {std::ldexp(1, place) - 0.5, std::ldexp(1, place),
                                   std::ldexp(1, place) + 0.5, std::ldexp(1, place) + 1});
    for (const double value : values)
      for (const Bits step : {0, 1, 2})
        magnitudes.push_back(std::max<Bits>(from_double(type, value), 1) - 1 + step);
  }
  // A quiet NaN of each sign, and a signalling one.
  std::set<Bits> values = {infinity | least_normal / 2, type.mask(), infinity + 1};
  for (const Bits magnitude : magnitudes)
    values.insert({magnitude, magnitude | type.top_bit()});
  return values;
}

std::vector<Bits> edges(const Form &form, std::size_t operand) {
  if (operand >= form.inputs.size())
    return {0};
  if (!form.values[operand].empty())
    return form.values[operand];
  const Type type = form.inputs[operand];
  const bool many = form.inputs.size() == 1;
  const std::set<Bits> values =
      type.kind == 'f' ? floating_edges(type, many) : integer_edges(type, many);
  return {values.begin(), values.end()};
}

Bits random_value(Type type, std::mt19937_64 &random) {
  if (type.kind != 'f')
    return (random() >> (random() % 2 == 0 ? 0 : random() % 64)) & type.mask();
  // Between 1/256 and 256, where sums and products have bits to round.
  const Bits low = from_double(type, 0x1p-8);
  const Bits magnitude = low + random() % (from_double(type, 0x1p8) - low);
  return magnitude | (random() & type.top_bit());
}

} // namespace

std::vector<Case> cases_for(const Form &form, std::size_t least_warps) {
  std::mt19937_64 random(1);
  const std::array values = {edges(form, 0), edges(form, 1), edges(form, 2)};
  const auto pick = [&](std::size_t operand) {
    return values[operand][random() % values[operand].size()];
  };
  std::vector<Case> cases = form.extra_cases;
  if (values[0].size() * values[1].size() * values[2].size() <= most_combinations) {
    for (const Bits a : values[0])
      for (const Bits b : values[1])
        for (const Bits c : values[2])
          cases.push_back({a, b, c});
  } else {
    while (cases.size() < most_combinations)
      cases.push_back({pick(0), pick(1), pick(2)});
  }
  const std::size_t wanted = std::max(cases.size() + random_cases, least_warps * warp_size);
  while (cases.size() < wanted || cases.size() % warp_size != 0) {
    Case next{};
    for (std::size_t operand = 0; operand < form.inputs.size(); ++operand)
      next[operand] =
          form.values[operand].empty() ? random_value(form.inputs[operand], random) : pick(operand);
    cases.push_back(next);
  }
  std::ranges::shuffle(cases, random);
  return cases;
}

} // namespace gangway::instructions
