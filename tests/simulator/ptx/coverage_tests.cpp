/// Goes through GCC's installed device libraries, which are archives of plain PTX.
#include "simulator/ptx/instructions/translator.hpp"
#include "simulator/ptx/lexer.hpp"
#include "simulator/ptx/program.hpp"
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/simulator/ptx/form.hpp"
#include "tests/simulator/ptx/program.hpp"

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace gangway::instructions {
namespace {

namespace fs = std::filesystem;
namespace ptx = simulator::ptx;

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
                            std::string_view(" \t;").contains(line[end]) && line.contains(';');
  return is_statement ? std::string(line.substr(0, end)) : std::string();
}

TEST(Opcode, IsReadFromALine) {
  EXPECT_EQ(opcode_in("@ ! %r31 shfl.sync.idx.b32 %r1,%r1,%r2,31,-1;"), "shfl.sync.idx.b32");
  EXPECT_EQ(opcode_in("\t@%p\ttrap; // (noreturn)"), "trap");
  EXPECT_EQ(opcode_in(".reg .u32 %r1;"), "");
  EXPECT_EQ(opcode_in("generic(a) };"), "");
}

class Coverage : public testing::Test {
protected:
  void SetUp() override {
    const fs::path libraries = GANGWAY_NVPTX_LIBRARY_DIR;
    if (!fs::exists(libraries / "mgomp/libgomp.a"))
      return harness::missing_tool("GCC 12's nvptx libraries (gcc-12-offload-nvptx) are missing");
    for (const fs::path &directory : {libraries, libraries / "mgomp"})
      for (const fs::directory_entry &entry : fs::directory_iterator(directory))
        if (entry.path().extension() == ".a")
          read_archive(entry.path());
    ASSERT_GT(modules.size(), 1000U) << "the libraries no longer read as plain PTX";
  }

  /// Each module's text, and its archive.
  std::map<std::string, fs::path> modules;

private:
  /// After 8 bytes of magic, each member has a header of 60 with its size at 48, and even padding.
  void read_archive(const fs::path &path) {
    std::ifstream archive(path);
    archive.ignore(8);
    for (std::string header(60, ' '); archive.read(header.data(), std::ssize(header));) {
      std::string member(std::stoul(header.substr(48, 10)), ' ');
      archive.read(member.data(), std::ssize(member)).ignore(std::ssize(member) % 2);
      if (member.starts_with("// BEGIN PREAMBLE"))
        modules.emplace(std::move(member), path);
    }
  }
};

TEST_F(Coverage, EveryFormHasATest) {
  std::map<std::string, fs::path> emitted;
  for (const auto &[source, archive] : modules) {
    std::istringstream lines(source);
    for (std::string line; std::getline(lines, line);)
      emitted.try_emplace(opcode_in(line), archive);
  }
  emitted.erase("");
  ASSERT_GT(emitted.size(), 200U);

  for (const Form &form : all_forms())
    emitted.erase(opcode_of(form.name));
  for (const Program &program : all_programs())
    emitted.erase(opcode_of(program.name));
  for (const auto &[opcode, archive] : emitted)
    ADD_FAILURE() << opcode << ", used in " << archive << ", has no test";
}

/// Turns what a module imports into definitions, so that it links alone.
std::string self_contained(const std::string &source) {
  constexpr std::string_view imported = ".extern";
  std::istringstream lines(source);
  std::string result;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".extern .func"))
      line.replace(line.rfind(';'), 1, "{ ret; }");
    if (line.starts_with(imported))
      line.replace(0, imported.size(), ".weak");
    result += line + "\n";
  }
  return result;
}

/// An opcode says nothing of its operands' shapes, and the device reads a function only when it is
/// first called. So a shape that it lacks could hide in a function that no test calls.
TEST_F(Coverage, TheSoftwareDeviceCanReadEveryFunction) {
  simulator::AddressSpace memory;
  int functions = 0;
  for (const auto &[source, archive] : modules)
    try {
      ptx::Program program(ptx::Linked({std::make_shared<ptx::Module>(self_contained(source))}),
                           ptx::translate_function, memory, nullptr, 1 << 30);
      for (const ptx::Symbol &symbol : program.symbols())
        if (symbol.function != nullptr && symbol.function->builtin == nullptr) {
          program.code_of(*symbol.function);
          ++functions;
        }
    } catch (const ptx::BadCode &error) {
      ADD_FAILURE() << archive << ": " << error.what();
    }
  EXPECT_GT(functions, 5000);
}

} // namespace
} // namespace gangway::instructions
