#include "plugin/optimizer/lean.hpp"

#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/lanes/all_lanes.hpp"
#include "plugin/optimizer/lanes/partition.hpp"
#include "plugin/optimizer/openmp/runtime.hpp"
#include "plugin/optimizer/openmp/synchronization.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gangway::optimizer {
namespace {

/// What `gomp_nvptx_main` and `GOMP_teams4` set up for the rest of libgomp.
bool needs_libgomps_team(const Symbol &function) {
  constexpr std::string_view state[] = {"nvptx_thrs", "__gomp_team_num", "gomp_num_teams_var",
                                        "gomp_global_icv", "__nvptx_lowlat_pool"};
  return std::ranges::any_of(
      state, [&](std::string_view name) { return function.references.contains(name); });
}

/// The first line that the function has in the file with which it begins.
std::string place_of(const Program &program, const Function &function) {
  SourceLine first;
  for_each_instruction(function, [&](const Instruction &each) {
    if (first.file == 0 || (each.line.file == first.file && each.line.line < first.line))
      first = each.line;
  });
  if (first.file == 0 || first.file > program.files.size())
    return {};
  const std::string &quoted = program.files[first.file - 1];
  return fmt::format("{}:{}", quoted.substr(1, quoted.size() - 2), first.line);
}

class LeanKernel {
public:
  LeanKernel(Program &program, const std::string &kernel, CallGraph &graph, LaneCode &lane_code,
             const PassManager &passes)
      : program_(program), kernel_(kernel), top_(kernel + "$impl"), graph_(graph),
        lane_code_(lane_code), passes_(passes),
        suffix_("$lean" + std::to_string(program.symbols.size())) {}

  Eligible<LeanTraits> make(std::vector<ParallelReport> &reports) {
    if (Eligible<> found = find_functions(); !found)
      return std::unexpected(std::move(found.error()));
    traits_.skips_lock = calls(take_lock);
    prepare_all();
    if (std::ranges::any_of(own_,
                            [](const auto &entry) { return has_call(entry.second, take_lock); })) {
      traits_.skips_lock = false;
      traits_.takes_lock = true;
      prepare_all();
      add_lock();
    }
    const LeanRuntime runtime(program_, !is_self_contained());
    traits_.hides_teams = hides_teams();

    const bool shows_threads = !hides_threads();
    std::vector<LeanCallee> parallel;
    for (const std::string &region : regions_) {
      reports.push_back(choose_lanes(region, shows_threads));
      const Lanes lanes = reports.back().lanes;
      parallel.emplace_back(region + suffix_, lanes == Lanes::chunks || lanes == Lanes::neighbours);
    }
    if (regions_.empty() && calls("omp_get_team_num"))
      reports.push_back({.obstacle = Obstacle{"it has teams, but no parallel region",
                                              "add `parallel for` to its `distribute`"}});
    traits_.threads_are_lanes =
        !parallel.empty() && std::ranges::all_of(parallel, &LeanCallee::threads_are_lanes);
    for (auto &[name, function] : own_)
      finish(function, runtime);
    const std::string top = top_ + suffix_;
    traits_.needs_stacks = needs_stacks(program_.reached_from({&top, 1}));
    program_.symbols[kernel_] = lean_entry(program_, kernel_, top, parallel);
    return traits_;
  }

private:
  static bool has_call(const Function &function, std::string_view callee) {
    return any_instruction(function, [&](const Instruction &each) { return each.calls(callee); });
  }

  /// Whether any of the kernel's functions does.
  bool calls(std::string_view callee) const {
    return std::ranges::any_of(
        nodes_, [&](const auto &entry) { return entry.second->callees.contains(callee); });
  }

  /// Adds to `reached` the functions that `root` leads to, short of those that are served.
  Eligible<> walk(const std::string &root, Names &reached) {
    // Each entry is a function, and the first of libgomp's on the way to it.
    for (std::vector<std::pair<std::string, std::string>> open{{root, ""}}; !open.empty();) {
      auto [name, routine] = std::move(open.back());
      open.pop_back();
      if (!reached.insert(name).second || is_served(name))
        continue;
      if (routine.empty() && is_in_libgomp(name) && !name.contains("$_omp_fn$"))
        routine = name;
      // A failed assertion prints through pointers, but only the C library's, and ends the kernel.
      const Symbol *const symbol = program_.find(name);
      if (symbol == nullptr || !symbol->is_defined || name == "__assert_func") {
        leaves_program_ = true;
        continue;
      }
      if (needs_libgomps_team(*symbol) || name.starts_with("GOMP_target"))
        return ruled_out_by_call(routine.empty() ? name : routine);
      const CallGraph::Node &node = *(nodes_[name] = graph_.find(name));
      if (node.calls_through_pointer)
        return routine.empty() ? ruled_out("it calls a function through a pointer, as virtual "
                                           "functions and the C library's streams do",
                                           "call it by its name; print with printf")
                               : ruled_out_by_call(routine);
      if (any_instruction(node.body, [](const Instruction &each) {
            return (each.is("bar") || each.is("barrier")) && each.opcode != "bar.warp.sync";
          }))
        return ruled_out("it has assembly with a barrier");
      for (const std::string &callee : node.callees)
        open.emplace_back(callee, routine);
    }
    return {};
  }

  Eligible<> find_functions() {
    Names sequential;
    if (Eligible<> walked = walk(top_, sequential); !walked)
      return walked;
    for (const auto &[name, node] : nodes_) {
      if (!node->callees.contains("GOMP_parallel"))
        continue;
      Function function = node->body;
      to_ssa(function);
      simplify(function);
      const DataFlow data(function);
      const bool has_unknown = any_instruction(function, [&](const Instruction &each) {
        if (!each.calls("GOMP_parallel"))
          return false;
        const std::string region = each.inputs.size() == 5 ? data.source(each.inputs[1]).name : "";
        if (std::ranges::count(regions_, region) == 0)
          regions_.push_back(region);
        return !region.contains("$_omp_fn$");
      });
      if (has_unknown)
        return ruled_out("GCC has merged the starts of two of its parallel regions",
                         "move the choice between them out of the target region");
    }
    Names parallel;
    for (const std::string &region : regions_)
      if (Eligible<> walked = walk(region, parallel); !walked)
        return walked;
    if (parallel.contains("GOMP_parallel") || parallel.contains("GOMP_teams4"))
      return ruled_out_by_call("GOMP_parallel");
    for (const std::string &name : outlined())
      if (!nodes_.contains(name) || nodes_[name]->body.parameter_types.size() != 1 || calls(name))
        throw formats::ptx::BadCode(name + " is no outlined region");
    return {};
  }

  std::vector<std::string> outlined() const {
    std::vector<std::string> names = regions_;
    names.push_back(top_);
    return names;
  }

  /// The kernel gets its own version of each function that leads to a served one.
  void prepare_all() {
    for (const std::string &name : outlined())
      names_[name] = name + suffix_;
    for (std::size_t before = 0; std::exchange(before, names_.size()) != names_.size();)
      for (const auto &[name, node] : nodes_)
        if (std::ranges::any_of(node->callees, [&](const std::string &callee) {
              return is_served(callee) || names_.contains(callee);
            }))
          names_[name] = name + suffix_;
    for (const auto &[name, new_name] : names_) {
      const CallGraph::Node &node = *nodes_.at(name);
      Function &function = own_[name] = node.body;
      const bool is_outlined = name == top_ || std::ranges::count(regions_, name) != 0;
      // The driver's functions may not reach shared memory.
      if (name == top_ && node.frame.is_fixed && node.frame.bytes <= team_frame_bytes &&
          !leaves_program_) {
        passes_.run("frames", move_frame, function, FrameOwner::team);
        has_shared_frame_ = true;
      }
      if (is_outlined)
        passes_.run("lane-mask", fix_lane_mask, function, Threads::warps);
      passes_.enter_ssa(function);
      passes_.run("atomics", recognize_atomics, function, traits_.skips_lock);
      passes_.clean(function);
    }
  }

  /// Only the device takes libgomp's lock, so its fences need not reach the host.
  void add_lock() {
    for (const std::string_view original : {take_lock, release_lock}) {
      const CallGraph::Node *const node = graph_.find(std::string(original));
      if (node == nullptr)
        throw formats::ptx::BadCode("libgomp's lock is missing");
      Function function = node->body;
      for_each_instruction(function, [](Instruction &each) {
        if (each.opcode == "membar.sys")
          each.opcode = "membar.gl";
      });
      function.name = names_[std::string(original)] = function.name + "$device";
      to_ssa(function);
      passes_.finish(function, Threads::warps);
      program_.add(function);
    }
  }

  /// True if a fork or join can't be what orders one team's accesses before another's: each team
  /// forks once, and its sequential code writes nothing but its frame.
  bool is_self_contained() {
    if (calls("GOMP_barrier") ||
        std::ranges::any_of(nodes_,
                            [](const auto &entry) { return has_fence(entry.second->body); }) ||
        traits_.takes_lock)
      return false;
    Function &top = own_.at(top_);
    const std::vector<unsigned> depths = ControlFlow(top).loop_depths();
    const RegisterSet in_frame = frame_addresses(top, DataFlow(top));
    const unsigned teams_loops = has_call(top, "GOMP_teams4") ? 1 : 0;
    int forks = 0;
    for (BlockId id = 0; id < top.blocks.size(); ++id)
      for (const Instruction &each : top.blocks[id].code) {
        if (each.calls("GOMP_parallel") && (++forks > 1 || depths[id] > teams_loops))
          return false;
        if (each.effect == Effect::writes && !(each.is("call") && is_served(each.inputs[0].name)) &&
            !(each.is("st") && in_frame.contains(each.inputs[0])))
          return false;
      }
    return true;
  }

  bool hides_teams() {
    Function &top = own_.at(top_);
    return find_partition(top, DataFlow(top), "omp_get_num_teams", "omp_get_team_num") &&
           std::ranges::none_of(nodes_, [&](const auto &entry) {
             const Names &callees = entry.second->callees;
             return entry.first != top_ &&
                    (callees.contains("omp_get_num_teams") || callees.contains("omp_get_team_num"));
           });
  }

  /// False if the kernel may learn the number of threads in one region, and rely on it in another.
  bool hides_threads() {
    return std::ranges::all_of(own_, [](auto &entry) {
      Function &function = entry.second;
      return !has_call(function, "omp_get_num_threads") ||
             find_partition(function, DataFlow(function), "omp_get_num_threads",
                            "omp_get_thread_num");
    });
  }

  ParallelReport choose_lanes(const std::string &region, bool shows_threads) {
    const CallGraph::Node &node = *nodes_.at(region);
    ParallelReport report{place_of(program_, node.body)};
    if (node.frame.has_simd) {
      report.lanes = Lanes::simd;
      return report;
    }
    Eligible<LaneCode::Version> version = lane_code_.for_region(region, traits_.skips_lock);
    Eligible<LaneRegion> spread =
        version ? use_all_lanes(std::move(*version), passes_) : std::unexpected(version.error());
    if (spread && shows_threads)
      spread = ruled_out("another part of the target region uses the number of threads",
                         "give the loop a target region of its own");
    if (!spread) {
      report.obstacle = spread.error();
      return report;
    }
    own_.erase(region);
    on_lanes_.insert(region);
    report.obstacle = spread->chunks_because;
    report.lanes = report.obstacle ? Lanes::chunks : Lanes::neighbours;
    spread->body.name = region + suffix_;
    passes_.finish(spread->body, Threads::lanes);
    program_.add(spread->body);
    return report;
  }

  void finish(Function &function, const LeanRuntime &runtime) {
    const DataFlow data(function);
    for_each_instruction(function, [&](Instruction &each) {
      if (each.calls("GOMP_parallel"))
        each.inputs[1] = Operand(data.source(each.inputs[1]));
    });
    remove_phis(function);
    for (BlockId id = 0; id < function.blocks.size(); ++id)
      for (Instruction &each : std::exchange(function.blocks[id].code, {})) {
        Builder builder{function, id, each.line};
        if (!each.calls("GOMP_parallel")) {
          builder.current().code.push_back(std::move(each));
          continue;
        }
        const auto region = std::ranges::find(regions_, each.inputs[1].name);
        if (region == regions_.end())
          throw formats::ptx::BadCode("a parallel region is not known");
        builder.emit("call", {},
                     {symbol(LeanRuntime::fork), integer(region - regions_.begin() + 1),
                      each.inputs[2], each.inputs[3]});
        builder.emit("call.void.u64", {}, {each.inputs[1], each.inputs[2]});
        builder.emit("call", {}, {symbol(LeanRuntime::join)});
      }
    inline_calls(function,
                 [&](const Instruction &call) { return runtime.find(call.inputs[0].name); });
    redirect_calls(function, names_);
    function.name += suffix_;
    passes_.show("lean", function);
    passes_.enter_ssa(function);
    passes_.finish(function, Threads::warps);
    program_.add(function);
  }

  /// `used` is what the rewritten kernel reaches.
  bool needs_stacks(const Names &used) const {
    return used.contains("__assert_func") || std::ranges::any_of(nodes_, [&](const auto &entry) {
             const auto &[name, node] = entry;
             return node->frame.is_used && (used.contains(name) || used.contains(name + suffix_)) &&
                    !on_lanes_.contains(name) && !(name == top_ && has_shared_frame_);
           });
  }

  Program &program_;
  const std::string kernel_;
  /// The function with a team's sequential code.
  const std::string top_;
  CallGraph &graph_;
  LaneCode &lane_code_;
  const PassManager &passes_;
  /// No other kernel's functions end so, since each adds some to the program.
  const std::string suffix_;
  /// The functions that the kernel reaches, and among them those of its parallel regions.
  std::map<std::string, const CallGraph::Node *> nodes_;
  std::vector<std::string> regions_;
  /// By the old names: the new ones, and the versions for warps, in SSA form.
  std::map<std::string, std::string> names_;
  std::map<std::string, Function> own_;
  Names on_lanes_;
  /// It calls a function that is not looked into.
  bool leaves_program_ = false;
  bool has_shared_frame_ = false;
  LeanTraits traits_;
};

} // namespace

bool is_target_region(const Program &program, const std::string &kernel) {
  const Symbol &symbol = *program.find(kernel);
  return symbol.kind == Symbol::Kind::kernel && symbol.references.contains("gomp_nvptx_main") &&
         symbol.references.contains(kernel + "$impl");
}

KernelReport make_lean(Program &program, const std::string &kernel, CallGraph &graph,
                       LaneCode &lane_code, const PassManager &passes) {
  KernelReport report{kernel};
  try {
    if (const CallGraph::Node *const top = graph.find(kernel + "$impl"))
      report.place = place_of(program, top->body);
    const Eligible<LeanTraits> traits =
        LeanKernel(program, kernel, graph, lane_code, passes).make(report.parallel_regions);
    if (report.place.empty() && !report.parallel_regions.empty())
      report.place = report.parallel_regions[0].place;
    if (traits)
      report.lean = *traits;
    else
      report.obstacle = traits.error();
  } catch (const formats::ptx::BadCode &error) {
    report.parallel_regions.clear();
    report.obstacle = {fmt::format("its code is not understood: {}", error.what())};
  }
  return report;
}

} // namespace gangway::optimizer
