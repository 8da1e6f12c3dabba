#include "plugin/optimizer/openmp/runtime.hpp"

#include "plugin/optimizer/ir/reader.hpp"
#include "plugin/optimizer/openmp/frames.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

struct Variable {
  std::string_view name;
  unsigned bits;
  /// What a kernel starts it with. Empty if a fork sets it.
  std::string_view first_value;
};

constexpr Variable variables[] = {
    {"__gangway_team", 32, "0"},  {"__gangway_teams", 32, "1"},  {"__gangway_limit", 32, "%word"},
    {"__gangway_warps", 32, "1"}, {"__gangway_region", 32, "0"}, {"__gangway_argument", 64, ""},
    {thread_bound, 32, ""}};

constexpr std::string_view control_variables = "__gomp_additional_icvs";

// 0 stands for no limit, so the lesser of two is found with 1 taken from each. All lanes of warp 0
// run this code, and `bar.warp.sync` keeps one's store from overtaking another's load.
constexpr std::string_view sources[] = {
    R"(.func (.reg .b32 %has_team) GOMP_teams4
         (.reg .b32 %fewest, .reg .b32 %most, .reg .b32 %limit, .reg .b32 %is_first) {{
       .reg .pred %p;
       .reg .b32 %blocks, %teams, %team, %old;
       mov.u32 %blocks, %nctaid.x;
       setp.ne.u32 %p, %is_first, 0;
       @%p bra first;
       ld.shared.u32 %teams, [__gangway_teams];
       ld.shared.u32 %team, [__gangway_team];
       add.u32 %team, %team, %blocks;
       bar.warp.sync -1;
       bra end;
     first:
       setp.eq.u32 %p, %limit, 0;
       @%p bra count;
       ld.shared.u32 %old, [__gangway_limit];
       sub.u32 %old, %old, 1;
       sub.u32 %limit, %limit, 1;
       min.u32 %limit, %limit, %old;
       add.u32 %limit, %limit, 1;
       st.shared.u32 [__gangway_limit], %limit;
     count:
       setp.ne.u32 %p, %most, 0;
       @%p bra bounded;
       {default_teams}
       setp.le.s32 %p, %most, 0;
       selp.u32 %most, %blocks, %most, %p;
     bounded:
       min.u32 %teams, %blocks, %most;
       max.u32 %teams, %teams, %fewest;
       st.shared.u32 [__gangway_teams], %teams;
       mov.u32 %team, %ctaid.x;
     end:
       st.shared.u32 [__gangway_team], %team;
       setp.lt.u32 %p, %team, %teams;
       selp.u32 %has_team, 1, 0, %p;
     }})",
    ".func (.reg .b32 %n) omp_get_num_teams {{ ld.shared.u32 %n, [__gangway_teams]; }}",
    ".func (.reg .b32 %n) omp_get_team_num {{ ld.shared.u32 %n, [__gangway_team]; }}",
    ".func (.reg .b32 %n) omp_get_num_threads {{ ld.shared.u32 %n, [__gangway_warps]; }}",
    ".func (.reg .b32 %n) omp_get_thread_num {{ mov.u32 %n, %tid.y; }}",
    R"(.func GOMP_barrier {{
       .reg .b32 %lanes;
       ld.shared.u32 %lanes, [__gangway_warps];
       shl.b32 %lanes, %lanes, 5;
       {fence}
       bar.warp.sync -1;
       bar.sync 1, %lanes;
     }})",
    R"(.func %fork (.reg .b32 %region, .reg .b64 %argument, .reg .b32 %wanted) {{
       .reg .b32 %bound, %warps;
       ld.shared.u32 %bound, [__gangway_limit];
       sub.u32 %bound, %bound, 1;
       sub.u32 %wanted, %wanted, 1;
       min.u32 %bound, %bound, %wanted;
       mov.u32 %warps, %ntid.y;
       sub.u32 %warps, %warps, 1;
       min.u32 %warps, %warps, %bound;
       add.u32 %warps, %warps, 1;
       add.u32 %bound, %bound, 1;
       st.shared.u32 [__gangway_bound], %bound;
       st.shared.u32 [__gangway_warps], %warps;
       st.shared.u64 [__gangway_argument], %argument;
       st.shared.u32 [__gangway_region], %region;
       {fence}
       bar.warp.sync -1;
       bar.sync 0;
     }})",
    R"(.func %join {{
       bar.warp.sync -1;
       bar.sync 0;
       {fence}
       st.shared.u32 [__gangway_warps], 1;
       st.shared.u32 [__gangway_region], 0;
     }})"};

std::string call_of(const std::string &function) {
  return fmt::format(
      "{{\n.param .u64 %passed;\nst.param.u64 [%passed],%address;\ncall {},(%passed);\n}}\n",
      function);
}

/// What the warps but the first do.
std::string worker_loop(const std::vector<LeanCallee> &parallel) {
  std::string text =
      "$Wait:\nbar.sync 0;\nld.shared.u32 %word,[__gangway_region];\n"
      "setp.eq.u32 %p,%word,0;\n@%p ret;\nld.shared.u64 %address,[__gangway_argument];\n";
  for (std::size_t number = 1; const LeanCallee &region : parallel) {
    const bool is_last = number == parallel.size();
    if (!is_last)
      text += fmt::format("setp.ne.u32 %p,%word,{0};\n@%p bra $After{0};\n", number);
    if (!region.threads_are_lanes)
      text +=
          "ld.shared.u32 %word,[__gangway_warps];\nsetp.ge.u32 %p,%warp,%word;\n@%p bra $Join;\n";
    text += call_of(region.name);
    if (!is_last)
      text += fmt::format("bra $Join;\n$After{}:\n", number++);
  }
  return text + "$Join:\nbar.warp.sync -1;\nbar.sync 0;\nbra $Wait;\n";
}

} // namespace

bool is_served(std::string_view function) {
  constexpr std::string_view served[] = {
      "GOMP_teams4",        "GOMP_parallel",    "GOMP_barrier",
      "omp_get_num_teams",  "omp_get_team_num", "omp_get_num_threads",
      "omp_get_thread_num", take_lock,          release_lock};
  return std::ranges::count(served, function) != 0;
}

LeanRuntime::LeanRuntime(Program &program, bool has_fences) {
  for (const Variable &variable : variables)
    program.symbols[std::string(variable.name)].text =
        fmt::format(".shared .align {} .u{} {};", variable.bits / 8, variable.bits, variable.name);
  program.symbols[std::string(team_frame)].text =
      fmt::format(".shared .align 16 .b8 {}[{}];", team_frame, team_frame_bytes);
  // From GCC 13, OMP_NUM_TEAMS reaches the device in the third of these variables.
  const Symbol *const teams = program.find("GOMP_teams4");
  const std::string default_teams =
      teams != nullptr && teams->references.contains(control_variables)
          ? fmt::format("ld.global.u32 %most, [{}+8];", control_variables)
          : "";
  for (const std::string_view source : sources) {
    Function function =
        read_function(fmt::format(fmt::runtime(source), fmt::arg("default_teams", default_teams),
                                  fmt::arg("fence", has_fences ? "membar.gl;" : "")));
    tidy_blocks(function);
    const std::string name = function.name;
    functions_[name] = std::move(function);
  }
}

const Function *LeanRuntime::find(std::string_view name) const {
  const auto found = functions_.find(name);
  return found != functions_.end() ? &found->second : nullptr;
}

Symbol lean_entry(const Program &program, const std::string &kernel, const std::string &sequential,
                  const std::vector<LeanCallee> &parallel) {
  std::vector<std::string> callees{sequential};
  for (const LeanCallee &region : parallel)
    callees.push_back(region.name);
  const Names used = program.reached_from(callees);
  Symbol entry{Symbol::Kind::kernel, true, {}, {callees.begin(), callees.end()}};
  std::string &text = entry.text;
  text = fmt::format(
      ".visible .entry {} (.param .u64 %arguments, .param .u64 %stacks, "
      ".param .u64 %stack_bytes, .param .u64 %thread_limit)\n{{\n.reg .pred %p;\n"
      ".reg .b32 %warp,%word,%block;\n.reg .b64 %address,%top,%size;\nmov.u32 %warp,%tid.y;\n",
      kernel);
  if (parallel.empty())
    text += "setp.ne.u32 %p,%warp,0;\n@%p ret;\n";
  if (used.contains(stack_tops))
    text += fmt::format(
        "mov.u32 %word,%ntid.y;\nmov.u32 %block,%ctaid.x;\nmad.lo.u32 %word,%word,%block,%warp;\n"
        "add.u32 %word,%word,1;\ncvt.u64.u32 %address,%word;\nld.param.u64 %top,[%stacks];\n"
        "ld.param.u64 %size,[%stack_bytes];\nmad.lo.u64 %top,%address,%size,%top;\n"
        "mov.u64 %address,{};\nmad.wide.u32 %address,%warp,8,%address;\nst.shared.u64 "
        "[%address],%top;\n",
        stack_tops);
  if (used.contains(lane_masks))
    text += fmt::format("mov.u64 %address,{};\nmad.wide.u32 %address,%warp,4,%address;\n"
                        "st.shared.u32 [%address],0;\n",
                        lane_masks);
  if (!parallel.empty())
    text += "setp.ne.u32 %p,%warp,0;\n@%p bra $Wait;\n";
  text += "ld.param.u64 %size,[%thread_limit];\ncvt.u32.u64 %word,%size;\n";
  for (const Variable &variable : variables)
    if (used.contains(variable.name) && !variable.first_value.empty())
      text += fmt::format("st.shared.u32 [{}],{};\n", variable.name, variable.first_value);
  text += "bar.warp.sync -1;\nld.param.u64 %address,[%arguments];\n" + call_of(sequential);
  text += parallel.empty() ? "ret;\n}"
                           : "bar.warp.sync -1;\nbar.sync 0;\nret;\n" + worker_loop(parallel) + "}";
  return entry;
}

} // namespace gangway::optimizer
