/// Runs every form and every program, each as a test of its own.
#include "tests/simulator/ptx/cases.hpp"
#include "tests/simulator/ptx/exact.hpp"
#include "tests/simulator/ptx/form_kernel.hpp"
#include "tests/simulator/ptx/program.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

namespace gangway::instructions {
namespace {

using namespace harness;

bool meets(const Expected &expected, Type type, Bits actual) {
  switch (expected.kind) {
  case Expected::Kind::exact: return actual == (expected.bits & type.mask());
  case Expected::Kind::any_nan: return decode(type, actual).is_nan();
  case Expected::Kind::near:
    return std::abs(to_double(type, actual) - expected.centre) <= expected.tolerance;
  case Expected::Kind::unspecified: break;
  }
  return true;
}

std::string mismatch(const Form &form, const Operands &in, const Expected &expected, Bits actual) {
  std::ostringstream words;
  words << "lane " << in.lane << std::hex << std::showbase << ": a = " << in.a << ", b = " << in.b
        << ", c = " << in.c << " gave " << actual << ", not ";
  if (expected.kind == Expected::Kind::exact)
    words << (expected.bits & form.result.mask());
  else if (expected.kind == Expected::Kind::any_nan)
    words << "a NaN";
  else
    words << std::hexfloat << expected.centre << " within " << expected.tolerance;
  return words.str();
}

/// Reports the first wrong result of an arrangement, and returns how many the manual specifies.
std::size_t compare(const Form &form, const Arrangement &arrangement,
                    const std::vector<Case> &cases, const Bits *results) {
  const std::uint32_t members = arrangement.members();
  const bool lanes_differ = arrangement.varying != 0 || form.crosses_lanes || ~members != 0;
  std::size_t specified = 0;
  for (std::size_t row = 0; row < arrangement.rows; ++row, results += warp_size) {
    std::vector<Case> warp(warp_size, cases[row]);
    for (std::size_t operand = 0; operand < form.inputs.size(); ++operand)
      for (unsigned lane = 0; arrangement.varies(operand) && lane < warp_size; ++lane)
        warp[lane][operand] = cases[row * warp_size + lane][operand];
    Operands in{};
    Expected expected = unspecified;
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      if (lane == 0 || lanes_differ) {
        in = {warp[lane][0], warp[lane][1], warp[lane][2], lane, members, warp.data()};
        if ((members >> lane & 1) != 0) {
          expected = form.rule(in);
          specified += expected.kind == Expected::Kind::unspecified ? 0 : 1;
        } else {
          expected = arrangement.in_place < 0 ? untouched : warp[lane][arrangement.in_place];
        }
      }
      if (!meets(expected, form.result, results[lane])) {
        in.lane = lane;
        ADD_FAILURE() << form.code << "\n"
                      << arrangement.description() << "\n"
                      << mismatch(form, in, expected, results[lane]);
        return specified;
      }
    }
  }
  return specified;
}

void run_form(const Form &form) {
  const std::vector<Case> cases = cases_for(form, sample_rows);
  std::vector<Arrangement> arrangements = arrangements_for(form, cases.size());
  if (!form.fault_when_masked.empty() && !on_software_device())
    std::erase_if(arrangements, [](const Arrangement &each) { return ~each.members() != 0; });
  std::size_t rows = 0;
  for (const Arrangement &arrangement : arrangements)
    rows += arrangement.rows;

  const Module module((form.needs_old_target ? gcc_preamble : modern_preamble) + form.declarations +
                      kernel_for(form, arrangements, "form"));
  const DeviceMemory input(cases.size() * sizeof(Case));
  const DeviceMemory output(rows * warp_size * sizeof(Bits));
  const DeviceMemory cells(warp_size * cell_bytes);
  input.write(cases.data(), cases.size() * sizeof(Case));
  check(launch(module.function("form"), {.block = {warp_size}}, input.address(), output.address(),
               cells.address()));
  const std::vector<Bits> results = output.read<Bits>();

  const Bits *next = results.data();
  std::size_t specified = 0;
  for (const Arrangement &arrangement : arrangements) {
    specified += compare(form, arrangement, cases, next);
    next += arrangement.rows * warp_size;
  }
  if (!testing::Test::HasFailure()) {
    EXPECT_GE(specified, cases.size() / 2) << "the rule leaves too much unchecked";
  }
}

void run_program(const Program &program) {
  if (!program.software_only.empty() && !on_software_device())
    GTEST_SKIP() << "only for the software device: " << program.software_only;
  std::vector<std::uint32_t> expected(std::size_t{program.shape.grid.count()} *
                                      program.shape.block.count());
  for (std::uint32_t thread = 0; thread < expected.size(); ++thread)
    expected[thread] = program.result(thread);

  const Module module(program.sources());
  const DeviceMemory results(expected.size() * sizeof(std::uint32_t), no_result & 0xff);
  const DeviceMemory memory(program_memory_bytes);
  CUfunction kernel = module.function("program");
  testing::internal::CaptureStdout();
  const CUresult launched = launch(kernel, program.shape, results.address(), memory.address());
  const CUresult finished = cuCtxSynchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), program.output);
  check(launched);
  check(finished);
  EXPECT_EQ(results.read<std::uint32_t>(), expected);
  std::vector<std::uint32_t> words = memory.read<std::uint32_t>();
  words.resize(program.memory.size());
  EXPECT_EQ(words, program.memory);
}

class TableTest : public testing::Test {
public:
  explicit TableTest(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override {
    use_device();
    body_();
  }

private:
  std::function<void()> body_;
};

void add_test(const char *suite, const std::string &name, const std::function<void()> &body) {
  testing::RegisterTest(suite, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [body] { return new TableTest(body); });
}

} // namespace
} // namespace gangway::instructions

int main(int argc, char **argv) {
  using namespace gangway::instructions;
  testing::InitGoogleTest(&argc, argv);
  for (const Form &form : all_forms())
    add_test("Form", form.name, [&form] { run_form(form); });
  for (const Program &program : all_programs())
    add_test("Program", program.name, [program] { run_program(program); });
  return RUN_ALL_TESTS();
}
