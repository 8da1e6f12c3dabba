#include "simulator/ptx/instructions/reconvergence.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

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

/// A depth-first search backwards from the end. It numbers the nodes that can reach the end, in the
/// order in which it meets them.
struct Search {
  explicit Search(const Graph &successors) : number(successors.size(), none) {
    Graph predecessors(successors.size());
    for (Node node = 0; node < successors.size(); ++node)
      for (const Node next : successors[node])
        predecessors[next].push_back(node);

    std::vector<std::pair<Node, Node>> open{{static_cast<Node>(successors.size() - 1), none}};
    while (!open.empty()) {
      const auto [node, reached_from] = open.back();
      open.pop_back();
      if (number[node] != none)
        continue;
      number[node] = static_cast<Node>(nodes.size());
      nodes.push_back(node);
      parent.push_back(reached_from);
      for (const Node earlier : predecessors[node])
        open.emplace_back(earlier, number[node]);
    }
  }

  std::vector<Node> number; ///< by node
  std::vector<Node> nodes;  ///< by number
  std::vector<Node> parent; ///< from number to number
};

/// Lanes that end in `exit` or `trap` need no reconverging, so paths that can only end that way
/// must not keep the others apart. They are cut off from the paths that return, and lead to the
/// end.
void separate_paths_that_never_return(Graph &successors) {
  const Search search(successors);
  const auto returns = [&](Node node) { return search.number[node] != none; };
  const auto end = static_cast<Node>(successors.size() - 1);
  for (Node node = 0; node < end; ++node) {
    if (returns(node))
      std::erase_if(successors[node], [&](Node next) { return !returns(next); });
    else if (successors[node].empty())
      successors[node].push_back(end);
  }
}

/// The part of a search's tree that has been dealt with, in the search's numbers. Paths are
/// shortened as they are followed.
class Forest {
public:
  explicit Forest(std::size_t size) : semi(size), ancestor_(size, none), best_(size) {
    std::iota(semi.begin(), semi.end(), 0);
    best_ = semi;
  }

  void link(Node parent, Node child) { ancestor_[child] = parent; }

  /// The node with the least semi-dominator on the way up from `start`, short of the root.
  Node least_above(Node start) {
    path_.clear();
    for (Node node = start; ancestor_[node] != none; node = ancestor_[node])
      path_.push_back(node);
    for (std::size_t step = path_.size(); step-- > 1;) {
      const Node above = path_[step];
      const Node node = path_[step - 1];
      if (semi[best_[above]] < semi[best_[node]])
        best_[node] = best_[above];
      ancestor_[node] = ancestor_[above];
    }
    return best_[start];
  }

  std::vector<Node> semi;

private:
  std::vector<Node> ancestor_;
  std::vector<Node> best_;
  std::vector<Node> path_;
};

/// The method of Lengauer and Tarjan, on the reversed graph. Simpler ones take quadratic time on
/// some graphs, such as that of many branches back to one label.
std::vector<Node> post_dominators(const Graph &successors) {
  const Search search(successors);
  const auto count = static_cast<Node>(search.nodes.size());
  Forest forest(count);
  std::vector<Node> &semi = forest.semi;
  std::vector<Node> found(count);
  Graph waiting(count);
  for (Node node = count - 1; node > 0; --node) {
    for (const Node next : successors[search.nodes[node]])
      if (search.number[next] != none)
        semi[node] = std::min(semi[node], semi[forest.least_above(search.number[next])]);
    waiting[semi[node]].push_back(node);
    const Node parent = search.parent[node];
    forest.link(parent, node);
    for (const Node other : std::exchange(waiting[parent], {})) {
      const Node least = forest.least_above(other);
      found[other] = semi[least] < semi[other] ? least : parent;
    }
  }

  std::vector<Node> dominator(successors.size(), none);
  for (Node node = 1; node < count; ++node) {
    if (found[node] != semi[node])
      found[node] = found[found[node]];
    dominator[search.nodes[node]] = search.nodes[found[node]];
  }
  return dominator;
}

} // namespace

void find_reconvergence_points(std::vector<Instruction> &instructions) {
  Graph successors = successors_of(instructions);
  separate_paths_that_never_return(successors);
  const std::vector<Node> dominator = post_dominators(successors);
  for (std::size_t node = 0; node + 1 < instructions.size(); ++node) {
    if (instructions[node].flow != Instruction::Flow::jump)
      instructions[node].reconvergence = &instructions[node + 1];
    else if (dominator[node] < instructions.size())
      instructions[node].reconvergence = &instructions[dominator[node]];
  }
}

} // namespace gangway::simulator::ptx
