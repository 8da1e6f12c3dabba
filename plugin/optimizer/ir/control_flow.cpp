#include "plugin/optimizer/ir/control_flow.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace gangway::optimizer {
namespace {

bool has_phis(const Block &block) { return !block.code.empty() && block.code[0].is("phi"); }

void skip_empty_blocks(Function &function) {
  const auto beyond = [&](BlockId target) {
    // The bound ends the search in a cycle of empty blocks.
    for (int steps = 0; steps < 16; ++steps) {
      const Block &block = function.blocks[target];
      if (!block.code.empty() || block.successors.size() != 1 ||
          has_phis(function.blocks[block.successors[0]]))
        break;
      target = block.successors[0];
    }
    return target;
  };
  for (Block &block : function.blocks) {
    for (BlockId &successor : block.successors)
      successor = beyond(successor);
    if (block.successors.size() == 2 && block.successors[0] == block.successors[1])
      block.jump_to(block.successors[0]);
  }
}

/// A phi with one input left becomes a copy.
void drop_lost_inputs(Function &function, Block &block, const std::vector<BlockId> &predecessors) {
  for (Instruction &phi : block.code) {
    if (!phi.is("phi"))
      break;
    for (auto index = std::ssize(phi.sources); index-- != 0;)
      if (std::ranges::count(predecessors, phi.sources[index]) == 0) {
        phi.sources.erase(phi.sources.begin() + index);
        phi.inputs.erase(phi.inputs.begin() + index);
      }
    if (predecessors.size() == 1) {
      phi.opcode = "mov." + untyped(function.widths[phi.outputs[0]]);
      phi.sources.clear();
    }
  }
}

} // namespace

RootedGraph::RootedGraph(const Edges &successors, BlockId root)
    : position(successors.size(), no_block), predecessors(successors.size()),
      dominator(successors.size(), no_block), discovered_(successors.size(), no_block) {
  // Each entry is a node and the number of its successors that have been tried.
  std::vector<std::pair<BlockId, std::size_t>> path{{root, 0}};
  BlockId count = 0;
  for (discovered_[root] = count++; !path.empty();) {
    auto &[node, tried] = path.back();
    if (tried == successors[node].size()) {
      order.push_back(node);
      path.pop_back();
      continue;
    }
    const BlockId next = successors[node][tried++];
    predecessors[next].push_back(node);
    if (discovered_[next] == no_block) {
      discovered_[next] = count++;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  for (BlockId index = 0; index < order.size(); ++index)
    position[order[index]] = index;
  find_dominators();
}

// Cooper, Harvey and Kennedy's iteration.
void RootedGraph::find_dominators() {
  const auto meet = [&](BlockId first, BlockId second) {
    while (first != second) {
      BlockId &later = position[first] > position[second] ? first : second;
      later = dominator[later];
    }
    return first;
  };
  dominator[order[0]] = order[0];
  for (bool has_changed = true; std::exchange(has_changed, false);)
    for (const BlockId node : order | std::views::drop(1)) {
      BlockId common = no_block;
      for (const BlockId predecessor : predecessors[node])
        if (dominator[predecessor] != no_block)
          common = common == no_block ? predecessor : meet(common, predecessor);
      has_changed |= std::exchange(dominator[node], common) != common;
    }
}

bool RootedGraph::dominates(BlockId first, BlockId second) const {
  if (!is_reached(first) || !is_reached(second) || !is_ancestor(first, second))
    return false;
  while (position[second] > position[first])
    second = dominator[second];
  return first == second;
}

Edges successors_of(const Function &function) {
  Edges edges;
  for (const Block &block : function.blocks)
    edges.push_back(block.successors);
  return edges;
}

BlockSet reached_from(const Edges &edges, BlockId start) {
  BlockSet reached(edges.size());
  reached[start] = true;
  for (std::vector<BlockId> open{start}; !open.empty();) {
    const BlockId node = open.back();
    open.pop_back();
    for (const BlockId next : edges[node])
      if (!reached[next]) {
        reached[next] = true;
        open.push_back(next);
      }
  }
  return reached;
}

bool Loop::is_left_from(const Block &block) const {
  return !std::ranges::all_of(block.successors, [&](BlockId next) { return contains(next); });
}

ControlFlow::ControlFlow(const Function &function) : RootedGraph(successors_of(function), 0) {}

// Havlak's definition, which also covers loops with several entries: the header's descendants in
// the search that lead back to it.
std::vector<Loop> ControlFlow::loops() const {
  std::vector<Loop> found;
  BlockSet is_in_loop(position.size());
  for (const BlockId header : order) {
    if (std::ranges::none_of(predecessors[header],
                             [&](BlockId latch) { return is_ancestor(header, latch); }))
      continue;
    Loop &loop = found.emplace_back(header, std::vector{header}, BlockSet(position.size()),
                                    !is_in_loop[header]);
    loop.members[header] = true;
    for (std::size_t index = 0; index < loop.blocks.size(); ++index)
      for (const BlockId predecessor : predecessors[loop.blocks[index]])
        if (!loop.contains(predecessor) && is_ancestor(header, predecessor)) {
          loop.members[predecessor] = true;
          is_in_loop[predecessor] = true;
          loop.blocks.push_back(predecessor);
        }
    std::ranges::sort(loop.blocks, {}, [&](BlockId block) { return position[block]; });
  }
  return found;
}

std::vector<unsigned> ControlFlow::loop_depths() const {
  std::vector<unsigned> depths(position.size());
  for (const Loop &loop : loops())
    for (const BlockId block : loop.blocks)
      ++depths[block];
  return depths;
}

RootedGraph post_dominators(const Function &function, const ControlFlow &flow) {
  const auto root = static_cast<BlockId>(function.blocks.size());
  Edges edges = flow.predecessors;
  edges.emplace_back();
  for (const BlockId id : flow.order)
    if (function.blocks[id].successors.empty())
      edges[root].push_back(id);
  const BlockSet can_end = reached_from(edges, root);
  for (const BlockId id : flow.order)
    if (!can_end[id])
      edges[root].push_back(id);
  return {edges, root};
}

void split_edges_to_phis(Function &function) {
  const ControlFlow flow(function);
  for (const BlockId from : flow.order) {
    std::vector<BlockId> &successors = function.blocks[from].successors;
    for (BlockId &to : successors) {
      std::vector<Instruction> &code = function.blocks[to].code;
      if (successors.size() == 1 || flow.position[to] <= flow.position[from] || code.empty() ||
          !code[0].is("phi"))
        continue;
      const BlockId between = function.add_block();
      for (Instruction &phi : code)
        std::ranges::replace(phi.sources, from, between);
      function.blocks[between].jump_to(std::exchange(to, between));
    }
  }
}

void tidy_blocks(Function &function) {
  skip_empty_blocks(function);
  const ControlFlow flow(function);
  for (BlockId id = 0; id < function.blocks.size(); ++id)
    if (flow.is_reached(id))
      drop_lost_inputs(function, function.blocks[id], flow.predecessors[id]);
    else
      function.blocks[id] = {};

  for (const BlockId id : flow.order) {
    Block &block = function.blocks[id];
    while (block.successors.size() == 1 && flow.predecessors[block.successors[0]].size() == 1) {
      const BlockId joined = block.successors[0];
      Block next = std::exchange(function.blocks[joined], {});
      std::ranges::move(next.code, std::back_inserter(block.code));
      block.end = std::move(next.end);
      block.successors = std::move(next.successors);
      for (const BlockId successor : block.successors)
        for (Instruction &phi : function.blocks[successor].code)
          std::ranges::replace(phi.sources, joined, id);
    }
  }
}

} // namespace gangway::optimizer
