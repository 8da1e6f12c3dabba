#include "simulator/gcn/dispatch.hpp"

namespace gangway::simulator::gcn {

class Dispatch::State {};

Dispatch::Dispatch(DispatchRequest, const MemoryView &) {}
Dispatch::~Dispatch() = default;

bool Dispatch::step() {
  throw KernelFault(KernelFault::Kind::illegal_instruction,
                    "the software device has no interpreter for AMD machine code");
}

} // namespace gangway::simulator::gcn
