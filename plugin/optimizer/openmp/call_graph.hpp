#pragma once

#include "plugin/optimizer/ir/program.hpp"
#include "plugin/optimizer/openmp/frames.hpp"

namespace gangway::optimizer {

/// The program's functions as syntax trees, and who calls whom. Each is read when it is first asked
/// for. The program must outlive it, and keep those functions. Used by one thread.
class CallGraph {
public:
  struct Node {
    Function body;
    Frame frame;
    Names callees;
    bool calls_through_pointer = false;
  };

  explicit CallGraph(const Program &program) : program_(program) {}

  /// Null for a function of the driver's. Throws BadCode if it can't be read.
  const Node *find(const std::string &name);

private:
  const Program &program_;
  std::map<std::string, Node> nodes_;
};

/// Makes each call of a function that is a key a call of its value.
void redirect_calls(Function &function, const std::map<std::string, std::string> &names);

} // namespace gangway::optimizer
