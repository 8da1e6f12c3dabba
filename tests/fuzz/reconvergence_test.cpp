#include "simulator/ptx/instructions/reconvergence.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace gangway::simulator::ptx {
namespace {

using Code = std::vector<Instruction>;

/// Every instruction can reach the last, since only guarded jumps lead back.
Code random_code(std::mt19937 &random) {
  Code code(2 + random() % 24);
  for (std::size_t index = 0; index + 1 < code.size(); ++index) {
    if (random() % 3 == 0)
      continue;
    const std::size_t target = random() % code.size();
    code[index].flow = Instruction::Flow::jump;
    code[index].target = &code[target];
    if (target <= index || random() % 2 == 0)
      code[index].guarded = [](Warp &, const Instruction *self) { return self; };
  }
  code.back().flow = Instruction::Flow::leave;
  return code;
}

bool returns_without(const Code &code, const Instruction *from, const Instruction *avoided) {
  std::vector<const Instruction *> seen{from};
  for (std::size_t next = 0; next < seen.size(); ++next) {
    const Instruction *at = seen[next];
    if (at == avoided)
      continue;
    if (at == &code.back())
      return true;
    const bool may_go_on = at->target == nullptr || at->guarded != nullptr;
    for (const Instruction *then : {at->target, may_go_on ? at + 1 : nullptr})
      if (then != nullptr && std::ranges::count(seen, then) == 0)
        seen.push_back(then);
  }
  return false;
}

TEST(Reconvergence, IsAtTheFirstInstructionThatEveryWayOutPasses) {
  std::mt19937 random(1);
  for (int turn = 0; turn < 500; ++turn) {
    Code code = random_code(random);
    find_reconvergence_points(code);
    for (const Instruction &jump : code) {
      if (jump.target == nullptr)
        continue;
      ASSERT_TRUE(jump.reconvergence != nullptr && jump.reconvergence != &jump) << turn;
      for (const Instruction &other : code)
        ASSERT_TRUE(&other == &jump || returns_without(code, &jump, &other) ==
                                           returns_without(code, jump.reconvergence, &other))
            << turn;
    }
  }
}

} // namespace
} // namespace gangway::simulator::ptx
