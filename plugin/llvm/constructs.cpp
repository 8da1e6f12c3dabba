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

/// For an `attach` item, `begin` is the pointee, and what is private is the pointer or descriptor.
Item copied_part(Item item) {
  if (item.type.has(MapType::attach)) {
    item.begin = item.base;
    item.size = std::max(item.size, sizeof(void *));
  }
  return item;
}

/// A kernel's parameters, and the private copies that they point to.
class Parameters {
public:
  /// Comes between the step's `enter_all` and `fill_all`.
  void lay_out(const Clauses &clauses, MappingStep &step, Transfers &transfers) {
    for (std::int32_t index = 0; index < clauses.count; ++index) {
      if (!MapType{static_cast<std::uint64_t>(clauses.types[index])}.has(MapType::is_private |
                                                                         MapType::literal))
        continue;
      const Item item = clauses[index];
      has_captures_ = has_captures_ || is_lambda_capture(item);
      if (is_private_copy(item)) {
        step.check_size(item);
        copies_[index] = transfers.blocks.place(copied_part(item), true);
      } else if (is_lambda_capture(item) && !copies_.contains(item.type.parent())) {
        step.table().claim(item.base, sizeof(void *));
      }
    }
  }

  void gather(const Clauses &clauses, MappingStep &step, Transfers &transfers) {
    for (std::int32_t index = 0; index < clauses.count; ++index) {
      const Item item = clauses[index];
      if (is_private_copy(item))
        values_.push_back(copy_privately(item, copies_[index], step, transfers));
      else if (item.type.has_all(MapType::parameter | MapType::literal))
        values_.push_back(item.base);
      else if (item.type.has(MapType::parameter))
        values_.push_back(step.translate_parameter(item));
    }
    for (std::int32_t index = 0; has_captures_ && index < clauses.count; ++index)
      if (const Item item = clauses[index];
          is_lambda_capture(item) && item.type.parent() < clauses.count)
        translate_capture(item, clauses[item.type.parent()], step, transfers);
  }

  std::span<const std::uint64_t> values() const { return values_; }

private:
  static std::uint64_t copy_privately(const Item &item, const Room &room, MappingStep &step,
                                      Transfers &transfers) {
    const DevicePointer copy = transfers.blocks.address(room);
    if (item.type.has(MapType::attach))
      transfers.write_private(room, 0, step.translate_descriptor(item));
    else if (item.type.has(MapType::to))
      transfers.write_private(room, step.host_bytes(item), item.size);
    return address_of(copy) + (item.base - copied_part(item).begin);
  }

  /// The capture's `base` is a field of the closure, and its `begin` is what that refers to.
  void translate_capture(const Item &capture, const Item &closure, MappingStep &step,
                         Transfers &transfers) const {
    const Mapping *captured = step.table().find_item(capture.begin, capture.size);
    if (captured == nullptr)
      return;
    recycling::String value = pointer_bytes(address_of(captured->translate(capture.begin)));
    if (const auto copy = copies_.find(capture.type.parent()); copy != copies_.end())
      transfers.write_private(copy->second, capture.base - closure.begin, value);
    else if (Mapping *holder = step.table().find_holder(capture.base, value.size()))
      transfers.attach(*holder, capture.base, {std::move(value), captured->id()});
  }

  SmallVector<std::uint64_t, 32> values_;
  bool has_captures_ = false;
  /// The private copies, by the index of their items.
  recycling::Map<std::int64_t, Room> copies_;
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
  Transfers transfers(operations, info_log, target.table());
  if (MappingStep step(target.table(), info_log, transfers, target.is_zero_copy());
      construct == Construct::begin) {
    step.enter_all(items);
    step.note_shared(items);
    step.fill_all(items);
    step.finish();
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
  const Items items = expand(clauses);
  Items entered;
  Transfers transfers(operations, info_log, target.table());
  Parameters parameters;
  if (clauses.count > 0) {
    MappingStep step(target.table(), info_log, transfers, target.is_zero_copy());
    entered = step.enter_all(items);
    parameters.lay_out(clauses, step, transfers);
    step.fill_all(items);
    parameters.gather(clauses, step, transfers);
    step.finish();
    transfers.announce_results();
  }
  request.parameters = parameters.values();
  {
    const ompt::Scope<ompt::Launch> launch(operations.tool,
                                           {request.teams < 0 ? 1U : request.teams});
    or_abort(target, target.launch(request, region));
  }

  if (!entered.empty())
    MappingStep(target.table(), info_log, transfers, target.is_zero_copy()).end(entered);
  info_log.table(target.table());
}

} // namespace gangway::llvm
