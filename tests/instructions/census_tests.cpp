/// Checks the instruction tests themselves: that they cover what GCC emits, that NVIDIA's assembler
/// accepts them, and that their arithmetic is right. No driver takes part.
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/instructions/cases.hpp"
#include "tests/instructions/exact.hpp"
#include "tests/instructions/form_kernel.hpp"
#include "tests/instructions/program.hpp"

#include <cfenv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

namespace gangway::instructions {
namespace {

namespace fs = std::filesystem;

std::multiset<std::string> test_names() {
  std::multiset<std::string> names;
  for (const Form &form : all_forms())
    names.insert(form.name);
  for (const Program &program : all_programs())
    names.insert(program.name);
  return names;
}

/// The opcode of a line of GCC's PTX, which has one statement a line; empty if there is none.
std::string opcode_in(std::string_view line) {
  const auto skip = [&](const char *characters) {
    line.remove_prefix(std::min(line.find_first_not_of(characters), line.size()));
  };
  skip(" \t");
  if (line.starts_with('@')) {
    skip("@! ");
    line.remove_prefix(std::min(line.find_first_of(" \t"), line.size()));
    skip(" \t");
  }
  const std::size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.");
  const bool is_statement = end != 0 && end != std::string_view::npos && line[0] >= 'a' &&
                            std::string_view(" \t;").contains(line[end]) && line.contains(';') &&
                            !line.contains('\0');
  return is_statement ? std::string(line.substr(0, end)) : std::string();
}

TEST(Census, ReadsOpcodesFromLines) {
  EXPECT_EQ(opcode_in("@ ! %r31 shfl.sync.idx.b32 %r1,%r1,%r2,31,-1;"), "shfl.sync.idx.b32");
  EXPECT_EQ(opcode_in("\t@%p\ttrap; // (noreturn)"), "trap");
  EXPECT_EQ(opcode_in(".reg .u32 %r1;"), "");
  EXPECT_EQ(opcode_in("generic(a) };"), "");
}

TEST(Census, EveryFormInTheDeviceLibrariesHasATest) {
  const fs::path libraries = GANGWAY_NVPTX_LIBRARY_DIR;
  if (!fs::exists(libraries / "mgomp/libgomp.a"))
    return harness::missing_tool("GCC 12's nvptx libraries (gcc-12-offload-nvptx) are missing");
  std::map<std::string, fs::path> emitted;
  for (const fs::path &directory : {libraries, libraries / "mgomp"})
    for (const fs::directory_entry &entry : fs::directory_iterator(directory)) {
      const fs::path &file = entry.path();
      if (file.extension() != ".a")
        continue;
      std::ifstream archive(file);
      for (std::string line; std::getline(archive, line);)
        emitted.try_emplace(opcode_in(line), file);
    }
  emitted.erase("");
  ASSERT_GT(emitted.size(), 200U) << "the libraries no longer read as plain PTX";

  for (const std::string &name : test_names())
    emitted.erase(opcode_of(name));
  for (const auto &[opcode, file] : emitted)
    ADD_FAILURE() << opcode << ", used in " << file << ", has no test";
}

TEST(Tables, NamesAreDistinct) {
  const std::multiset<std::string> names = test_names();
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
