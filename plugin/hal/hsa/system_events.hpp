/// Memory faults and GPU resets skip a queue's callback, and go to handlers of the whole process.
/// Thread-safe.
#pragma once

#include "plugin/hal/hsa/queue.hpp"

namespace gangway::hsa {

/// Makes the queue fail on such an event. It must be forgotten before it is destroyed.
Result<> watch_for_system_events(const Library &library, Queue &queue);
void forget(const Queue &queue);

} // namespace gangway::hsa
