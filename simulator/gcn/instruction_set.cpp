#include "simulator/gcn/instruction_set.hpp"

namespace gangway::simulator::gcn {

std::vector<std::string> implemented_mnemonics() { return {}; }

} // namespace gangway::simulator::gcn
