#include "plugin/llvm/constructs.hpp"

#include "plugin/llvm/mapping/mapping.hpp"

namespace gangway::llvm {
namespace {

bool is_lambda_capture(const Item &item) {
  return item.type.has_all(MapType::pointer_and_object | MapType::literal | MapType::implicit) &&
         item.is_member && !item.type.has(MapType::parameter);
}

bool is_private_copy(const Item &item) {
  return item.type.has_all(MapType::is_private | MapType::parameter) &&
         !item.type.has(MapType::literal);
}

std::size_t room_for_private_copies(const Clauses &clauses) {
  std::size_t room = 0;
  for (std::int32_t index = 0; index < clauses.count; ++index)
    if (const Item item = clauses[index]; is_private_copy(item))
      room += Transfers::room_for(item.size);
  return room;
}

/// A kernel's parameters, and the private copies that they point to.
class Parameters {
public:
  void gather(const Clauses &clauses, MappingStep &step, Transfers &transfers) {
    values_.reserve(clauses.count);
    for (std::int32_t index = 0; index < clauses.count; ++index) {
      const Item item = clauses[index];
      if (is_private_copy(item))
        values_.push_back(copy_privately(item, index, step, transfers));
      else if (item.type.has_all(MapType::parameter | MapType::literal))
        values_.push_back(item.base);
      else if (item.type.has(MapType::parameter))
        values_.push_back(step.translate_object(item, item.size));
    }
    for (std::int32_t index = 0; index < clauses.count; ++index)
      if (const Item item = clauses[index];
          is_lambda_capture(item) && item.type.parent() < clauses.count)
        translate_capture(item, clauses[item.type.parent()], step, transfers);
  }

  std::span<const std::uint64_t> values() const { return values_; }

private:
  std::uint64_t copy_privately(Item item, std::int32_t index, MappingStep &step,
                               Transfers &transfers) {
    step.check_size(item);
    recycling::String descriptor;
    if (item.type.has(MapType::attach)) {
      // Here `begin` is the pointee, and what is private is the pointer.
      descriptor = step.translate_descriptor(item);
      item.begin = item.base;
      item.size = descriptor.size();
    }
    const DevicePointer copy = copies_[index] = transfers.place_private(item);
    if (!descriptor.empty())
      transfers.write(copy, descriptor.data(), item.size);
    else if (item.type.has(MapType::to))
      transfers.write(copy, step.host_bytes(item), item.size);
    return address_of(copy) + (item.base - item.begin);
  }

  /// The capture's `base` is a field of the closure, and its `begin` is what that refers to.
  void translate_capture(const Item &capture, const Item &closure, MappingStep &step,
                         Transfers &transfers) const {
    const Mapping *captured = step.table().find_item(capture.begin, capture.size);
    if (captured == nullptr)
      return;
    recycling::String value = pointer_bytes(address_of(captured->translate(capture.begin)));
    if (const auto copy = copies_.find(capture.type.parent()); copy != copies_.end())
      transfers.write(copy->second + (capture.base - closure.begin), value.data(), value.size());
    else if (Mapping *holder = step.table().find_holder(capture.base, value.size()))
      transfers.attach(*holder, capture.base, {std::move(value), captured->id()});
  }

  recycling::Vector<std::uint64_t> values_;
  /// The private copies, by the index of their items.
  recycling::Map<std::int64_t, DevicePointer> copies_;
};

} // namespace

void run_data_construct(LlvmDevice &target, Construct construct, const Clauses &clauses) {
  constexpr std::array kinds{ompt::ConstructKind::region, ompt::ConstructKind::enter_data,
                             ompt::ConstructKind::exit_data, ompt::ConstructKind::update};
  DataOperations operations{target, {clauses.call_site}};
  const ompt::Scope<ompt::Construct> scope(
      operations.tool, {kinds.at(static_cast<std::size_t>(construct)), target.number()});
  const InfoLog info_log(target.number(), construct, clauses.location);
  info_log.arguments(clauses);
  const Items items = expand(clauses);
  Transfers transfers(operations, info_log);
  if (MappingStep step(target.table(), info_log, transfers); construct == Construct::begin) {
    step.begin(items);
    step.note_shared(items);
  } else if (construct == Construct::end) {
    step.end(items);
  } else {
    step.update(items);
  }
  // It has put the device addresses that the program asks for among the bases.
  if (construct == Construct::begin)
    or_abort(target,
             target.device().transfers.await_uploads(std::span(clauses.bases, clauses.count)));
  info_log.table(target.table());
}

void run_region(LlvmDevice &target, const Clauses &clauses, LaunchRequest request) {
  Region region;
  DataOperations operations{target, {clauses.call_site}, &region};
  const ompt::Scope<ompt::Construct> scope(operations.tool,
                                           {ompt::ConstructKind::region, target.number()});
  const InfoLog info_log(target.number(), Construct::region, clauses.location);
  info_log.arguments(clauses);
  Items items = expand(clauses);
  Transfers transfers(operations, info_log);
  Parameters parameters;
  // A region without data does not wait for another thread's copies.
  if (clauses.count > 0) {
    MappingStep step(target.table(), info_log, transfers);
    transfers.open_shared_block(step.room_for_new(items) + room_for_private_copies(clauses));
    items = step.begin(items);
    parameters.gather(clauses, step, transfers);
    transfers.flush();
  }
  request.parameters = parameters.values();
  {
    const ompt::Scope<ompt::Launch> launch(operations.tool,
                                           {request.teams < 0 ? 1U : request.teams});
    or_abort(target, target.launch(request, region));
  }

  if (!items.empty())
    MappingStep(target.table(), info_log, transfers).end(items);
  info_log.table(target.table());
}

} // namespace gangway::llvm
