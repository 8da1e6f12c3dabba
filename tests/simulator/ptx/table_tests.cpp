/// Checks the instruction tests themselves: that NVIDIA's assembler accepts them, and that their
/// arithmetic is right. No driver takes part.
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/simulator/ptx/cases.hpp"
#include "tests/simulator/ptx/exact.hpp"
#include "tests/simulator/ptx/form_kernel.hpp"
#include "tests/simulator/ptx/program.hpp"

#include <cfenv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

namespace gangway::instructions {
namespace {

namespace fs = std::filesystem;

TEST(Tables, NamesAreDistinct) {
  std::multiset<std::string> names;
  for (const Form &form : all_forms())
    names.insert(form.name);
  for (const Program &program : all_programs())
    names.insert(program.name);
  for (const std::string &name : names)
    EXPECT_EQ(names.count(name), 1U) << name;
}

/// Prints the assembler's complaints, and keeps the file that they are about.
bool assembles(const std::string &ptx) {
  std::string path = testing::TempDir() + "instructions-XXXXXX";
  close(mkstemp(path.data()));
  std::ofstream(path) << ptx;
  const std::string command =
      "'" GANGWAY_PTXAS "' -c -O0 -w -arch=sm_80 -o '" + path + ".o' '" + path + "'";
  const bool accepted = std::system(command.c_str()) == 0;
  fs::remove(path + ".o");
  if (accepted)
    fs::remove(path);
  return accepted;
}

TEST(Tables, NvidiasAssemblerAcceptsThem) {
  if (!fs::exists(GANGWAY_PTXAS))
    return harness::missing_tool("the CUDA toolkit's ptxas is missing");
  for (const bool old_target : {true, false}) {
    std::set<std::string> declarations;
    std::string kernels;
    for (const Form &form : all_forms())
      if (form.needs_old_target == old_target) {
        declarations.insert(form.declarations);
        // The other arrangements differ only in text that all forms share.
        const auto masking =
            form.code.starts_with('{') ? Arrangement::Masking::branch : Arrangement::Masking::guard;
        kernels += kernel_for(form, {{1, masking, -1, 1}}, text("form", kernels.size()));
      }
    std::string module = old_target ? harness::gcc_preamble : harness::modern_preamble;
    for (const std::string &declaration : declarations)
      module += declaration;
    EXPECT_TRUE(assembles(module + kernels));
  }
  for (const Program &program : all_programs())
    for (const std::string &source : program.sources())
      EXPECT_TRUE(assembles(source)) << program.name;
}

/// The host's unit and the integer arithmetic were made apart, so each checks the other.
template <class Real, class Word>
void compare_with_the_host(Type type, Rounding rounding, int host_rounding) {
  for (const Case &bits : cases_for({.inputs = {type, type, type}}, 200)) {
    const volatile auto x = std::bit_cast<Real>(static_cast<Word>(bits[0]));
    const volatile auto y = std::bit_cast<Real>(static_cast<Word>(bits[1]));
    const volatile auto z = std::bit_cast<Real>(static_cast<Word>(bits[2]));
    std::fesetround(host_rounding);
    const volatile Real host[] = {
        x + y, x * y, x / y, std::fma(x, y, z), std::sqrt(x), std::nearbyint(x)};
    std::fesetround(FE_TONEAREST);
    const Exact a = decode(type, bits[0]);
    const Exact b = decode(type, bits[1]);
    const Exact ours[] = {sum(a, b, rounding), product(a, b),
                          quotient(a, b),      sum(product(a, b), decode(type, bits[2]), rounding),
                          square_root(a),      integral(a, rounding)};
    for (std::size_t index = 0; index < std::size(ours); ++index) {
      const Real theirs = host[index];
      ASSERT_TRUE(ours[index].is_nan()
                      ? std::isnan(theirs)
                      : encode(type, ours[index], rounding) == std::bit_cast<Word>(theirs))
          << "operation " << index << " of " << testing::PrintToString(bits) << " as "
          << type.name();
    }
  }
}

TEST(ExactArithmetic, AgreesWithTheHostInEveryRounding) {
  for (const auto &[rounding, host] : {std::pair{Rounding::nearest, FE_TONEAREST},
                                       {Rounding::to_zero, FE_TOWARDZERO},
                                       {Rounding::down, FE_DOWNWARD},
                                       {Rounding::up, FE_UPWARD}}) {
    compare_with_the_host<float, std::uint32_t>(f32, rounding, host);
    compare_with_the_host<double, std::uint64_t>(f64, rounding, host);
  }
}

} // namespace
} // namespace gangway::instructions
