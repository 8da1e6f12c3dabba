#include "simulator/ptx/rejoin.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

namespace gangway::simulator::ptx {
namespace {

using Node = std::uint32_t;
using Graph = std::vector<std::vector<Node>>;
constexpr Node none = std::numeric_limits<Node>::max();

/// One node for each instruction, and a last one for the end of the function.
Graph successors_of(const std::vector<Instruction> &instructions) {
  Graph graph(instructions.size() + 1);
  for (Node node = 0; node < instructions.size(); ++node) {
    const Instruction &instruction = instructions[node];
    if (instruction.flow == Instruction::Flow::jump)
      graph[node].push_back(static_cast<Node>(instruction.target - instructions.data()));
    if (instruction.flow == Instruction::Flow::onward ||
        instruction.flow == Instruction::Flow::leave || instruction.guarded != nullptr)
      graph[node].push_back(node + 1);
  }
  return graph;
}

/// The nodes that can reach the end, in post-order of a search backwards from it.
std::vector<Node> search_from_end(const Graph &successors) {
  Graph predecessors(successors.size());
  for (Node node = 0; node < successors.size(); ++node)
    for (const Node next : successors[node])
      predecessors[next].push_back(node);

  std::vector<Node> order;
  std::vector<bool> seen(successors.size());
  std::vector<Node> path{static_cast<Node>(successors.size() - 1)};
  while (!path.empty()) {
    std::vector<Node> &open = predecessors[path.back()];
    if (open.empty()) {
      order.push_back(path.back());
      path.pop_back();
      continue;
    }
    const Node node = open.back();
    open.pop_back();
    if (!seen[node])
      path.push_back(node);
    seen[node] = true;
  }
  return order;
}

/// Lanes that end in `exit` or `trap` need no rejoining, so paths that can only end that way must
/// not keep the others apart. They are cut off from the paths that return, and lead to the end.
void separate_paths_that_never_return(Graph &successors) {
  std::vector<bool> returns(successors.size());
  for (const Node node : search_from_end(successors))
    returns[node] = true;
  const auto end = static_cast<Node>(successors.size() - 1);
  for (Node node = 0; node < end; ++node) {
    if (returns[node])
      std::erase_if(successors[node], [&](Node next) { return !returns[next]; });
    else if (successors[node].empty())
      successors[node].push_back(end);
  }
}

/// The iterative method of Cooper, Harvey and Kennedy, on the reversed graph.
std::vector<Node> post_dominators(const Graph &successors) {
  const std::vector<Node> order = search_from_end(successors);
  std::vector<Node> rank(successors.size());
  for (Node position = 0; position < order.size(); ++position)
    rank[order[position]] = position;

  std::vector<Node> dominator(successors.size(), none);
  dominator.back() = order.back();
  const auto meet = [&](Node one, Node other) {
    while (one != other) {
      Node &lower = rank[one] < rank[other] ? one : other;
      lower = dominator[lower];
    }
    return one;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t position = order.size() - 1; position-- > 0;) {
      const Node node = order[position];
      Node found = none;
      for (const Node next : successors[node])
        if (dominator[next] != none)
          found = found == none ? next : meet(found, next);
      changed = changed || found != dominator[node];
      dominator[node] = found;
    }
  }
  return dominator;
}

} // namespace

void find_rejoin_points(std::vector<Instruction> &instructions) {
  Graph successors = successors_of(instructions);
  separate_paths_that_never_return(successors);
  const std::vector<Node> dominator = post_dominators(successors);
  for (std::size_t node = 0; node + 1 < instructions.size(); ++node) {
    if (instructions[node].flow != Instruction::Flow::jump)
      instructions[node].rejoin = &instructions[node + 1];
    else if (dominator[node] < instructions.size())
      instructions[node].rejoin = &instructions[dominator[node]];
  }
}

} // namespace gangway::simulator::ptx
