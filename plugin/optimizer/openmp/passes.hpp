/// The passes on one function that know GCC's conventions. Each has a file of its name.
#pragma once

#include "plugin/optimizer/passes/passes.hpp"

namespace gangway::optimizer {

/// For each warp, 0 while its lanes all do the same, and -1 while each has its own work. In the
/// first state only lane 0 does an atomic operation or a call of the driver, and tells the others.
inline constexpr std::string_view lane_masks = "__nvptx_uni";
inline constexpr std::string_view take_lock = "GOMP_atomic_start";
inline constexpr std::string_view release_lock = "GOMP_atomic_end";

enum class Threads { warps, lanes };

/// For a function as it was read, that is called outside any `simd` loop: replaces its loads of the
/// lane mask by the value that it has there. `recognize_atomics` must follow.
void fix_lane_mask(Function &function, Threads threads);

/// In SSA form: keeps the scalars of a frame in local memory in registers, unless its address is
/// taken. Without optimisation, GCC has all variables there.
void promote_frame(Function &function);

/// For a region's outlined function in SSA form: gives no effect to those loads from the block of
/// its arguments that nothing can change.
void mark_invariant_loads(Function &function);

/// In SSA form: makes an `update` of each compare-and-swap loop that does one known operation. With
/// `skips_lock`, it does the same for sections under libgomp's lock that only do such operations.
/// That is right only if nothing that still takes the lock runs beside them.
void recognize_atomics(Function &function, bool skips_lock);

/// For a parallel region whose callees have no barrier: drops its own, if all of them are the last
/// thing that it does. The join does their work.
void drop_final_barrier(Function &function);

/// Not in SSA form: turns each `update` into PTX.
void lower_updates(Function &function);

/// Runs passes on functions, and shows the result of each to a listener, which may be empty.
struct PassManager {
  template <class Pass, class... Arguments>
  void run(std::string_view name, Pass pass, Function &function, Arguments... arguments) const {
    pass(function, arguments...);
    show(name, function);
  }
  void show(std::string_view name, const Function &function) const {
    if (listener)
      listener(name, function);
  }

  /// In SSA form.
  void clean(Function &function) const {
    run("simplify", simplify, function);
    run("dead-code", remove_dead_code, function);
  }
  void enter_ssa(Function &function) const {
    run("ssa", to_ssa, function);
    clean(function);
  }
  /// From SSA form to what can be written as PTX.
  void finish(Function &function, Threads threads) const {
    remove_phis(function);
    if (threads == Threads::lanes)
      run("reconverge", reconverge, function);
    run("lower-updates", lower_updates, function);
    run("coalesce", coalesce, function);
  }

  std::function<void(std::string_view pass, const Function &)> listener;
};

} // namespace gangway::optimizer
