// Making and destroying queues, and their indices.
#include "simulator/hsa/call.hpp"
#include "simulator/hsa/queue.hpp"

#include <bit>

namespace gangway::simulator::hsa {
namespace {

Queue &queue_at(Driver &driver, const hsa_queue_t *address) {
  const auto found = driver.queues.find(address);
  require(found != driver.queues.end(), HSA_STATUS_ERROR_INVALID_QUEUE);
  return *found->second;
}

std::uint64_t load_read_index(Entry entry, const hsa_queue_t *queue) {
  return serve_atomic(entry, [&](Call &call) {
    call.driver.count(entry);
    return queue_at(call.driver, queue).poll_read_index();
  });
}

/// Returns the old index, from which `change` gives the new one.
std::uint64_t modify_write_index(Entry entry, const hsa_queue_t *address, auto change) {
  return serve_atomic(entry, [&](Call &call) {
    call.driver.count(entry);
    amd_queue_t &queue = queue_at(call.driver, address).descriptor();
    const auto old = queue.write_dispatch_id;
    queue.write_dispatch_id = change(old);
    return old;
  });
}

} // namespace

extern "C" {

hsa_status_t hsa_queue_create(hsa_agent_t agent, std::uint32_t size, hsa_queue_type32_t type,
                              Queue::Callback callback, void *data,
                              std::uint32_t private_segment_size,
                              std::uint32_t /*group_segment_size*/, hsa_queue_t **queue) {
  return serve(Entry::hsa_queue_create, [&](Call &call) {
    require(queue != nullptr && std::has_single_bit(size) && type <= HSA_QUEUE_TYPE_COOPERATIVE);
    Agent &gpu = call.agent(agent);
    require(gpu.is_gpu() && type != HSA_QUEUE_TYPE_COOPERATIVE,
            HSA_STATUS_ERROR_INVALID_QUEUE_CREATION);
    // The header says that a small size is raised, but ROCr 6 refuses it.
    require(size >= min_queue_size);
    require(size <= max_queue_size && (private_segment_size == UINT32_MAX ||
                                       private_segment_size <= gpu.max_private_bytes()),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    const auto created = std::make_shared<Queue>(call.driver, gpu, size, type, callback, data);
    *queue = &created->descriptor().hsa_queue;
    call.driver.queues.emplace(*queue, created);
  });
}

hsa_status_t hsa_queue_destroy(hsa_queue_t *queue) {
  return serve(Entry::hsa_queue_destroy, [&](Call &call) {
    require(queue != nullptr);
    const std::shared_ptr<Queue> destroyed = queue_at(call.driver, queue).shared_from_this();
    destroyed->abort_unless_closable("hsa_queue_destroy");
    call.wait(destroyed->error_report());
    destroyed->close();
    call.driver.queues.erase(queue);
  });
}

// Every operation takes the driver's lock, so the memory orders all come to the same.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of functions
#define GANGWAY_READ_INDEX(name)                                                                   \
  std::uint64_t name(const hsa_queue_t *queue) { return load_read_index(Entry::name, queue); }
#define GANGWAY_WRITE_INDEX(name)                                                                  \
  std::uint64_t name(const hsa_queue_t *queue) {                                                   \
    return modify_write_index(Entry::name, queue, [](auto old) { return old; });                   \
  }
#define GANGWAY_STORE_INDEX(name)                                                                  \
  void name(const hsa_queue_t *queue, std::uint64_t value) {                                       \
    modify_write_index(Entry::name, queue, [&](auto) { return value; });                           \
  }
#define GANGWAY_ADD_INDEX(name)                                                                    \
  std::uint64_t name(const hsa_queue_t *queue, std::uint64_t value) {                              \
    return modify_write_index(Entry::name, queue, [&](auto old) { return old + value; });          \
  }
#define GANGWAY_SWAP_INDEX(name)                                                                   \
  std::uint64_t name(const hsa_queue_t *queue, std::uint64_t expected, std::uint64_t value) {      \
    return modify_write_index(Entry::name, queue,                                                  \
                              [&](auto old) { return old == expected ? value : old; });            \
  }
// NOLINTEND(bugprone-macro-parentheses)

GANGWAY_HSA_LOAD_ORDERS(GANGWAY_READ_INDEX, hsa_queue_load_read_index)
GANGWAY_HSA_LOAD_ORDERS(GANGWAY_WRITE_INDEX, hsa_queue_load_write_index)
GANGWAY_HSA_STORE_ORDERS(GANGWAY_STORE_INDEX, hsa_queue_store_write_index)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_ADD_INDEX, hsa_queue_add_write_index)
GANGWAY_HSA_ALL_ORDERS(GANGWAY_SWAP_INDEX, hsa_queue_cas_write_index)

} // extern "C"
} // namespace gangway::simulator::hsa
