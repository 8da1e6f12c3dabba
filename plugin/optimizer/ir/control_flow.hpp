/// What follows from the edges between a function's blocks. Each value describes the function as it
/// was when the value was made, and is immutable.
#pragma once

#include "plugin/optimizer/ir/function.hpp"

namespace gangway::optimizer {

using Edges = std::vector<std::vector<BlockId>>;
/// One flag for each block.
using BlockSet = std::vector<bool>;

inline constexpr BlockId no_block = UINT32_MAX;

/// The part of a directed graph that its root reaches.
class RootedGraph {
public:
  RootedGraph(const Edges &successors, BlockId root);

  bool is_reached(BlockId node) const { return position[node] != no_block; }
  /// Every way from the root to `second` passes `first`, or they are the same.
  bool dominates(BlockId first, BlockId second) const;

  /// Reverse postorder: only an edge that closes a cycle leads backwards.
  std::vector<BlockId> order;
  /// Each node's index in `order`.
  std::vector<BlockId> position;
  Edges predecessors;
  /// The immediate dominators. The root is its own.
  std::vector<BlockId> dominator;

protected:
  /// Whether the search that gave the order came to `second` by way of `first`.
  bool is_ancestor(BlockId first, BlockId second) const {
    return discovered_[first] <= discovered_[second] && position[first] <= position[second];
  }

private:
  void find_dominators();

  std::vector<BlockId> discovered_;
};

/// Blocks that all reach each other. Other blocks than the header may have an edge from outside.
struct Loop {
  bool contains(BlockId block) const { return members[block]; }
  bool is_left_from(const Block &block) const;

  BlockId header = 0;
  std::vector<BlockId> blocks;
  BlockSet members;
  bool is_outermost = true;
};

class ControlFlow : public RootedGraph {
public:
  explicit ControlFlow(const Function &function);

  /// Each loop comes before those inside it.
  std::vector<Loop> loops() const;
  /// For each block, the number of loops that it is in.
  std::vector<unsigned> loop_depths() const;
};

/// The edges backwards. The root is one past the last block, and follows each block that ends the
/// function or can't reach one that does. So a block's dominator is where its ways must meet.
RootedGraph post_dominators(const Function &function, const ControlFlow &flow);

Edges successors_of(const Function &function);
/// The blocks that these edges lead to from `start`, and `start` itself.
BlockSet reached_from(const Edges &edges, BlockId start);

/// Puts an empty block on each edge from a branch to a block with phis. An edge that closes a loop
/// is left alone, since a block on it may cost a jump in each iteration.
void split_edges_to_phis(Function &function);

/// Empties the blocks that can't be reached, joins those that always follow each other, and lets
/// edges skip empty ones. It keeps SSA form.
void tidy_blocks(Function &function);

} // namespace gangway::optimizer
