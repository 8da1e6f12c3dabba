#include "plugin/llvm/mapping/info_log.hpp"

#include "plugin/llvm/kernel_abi/messages.hpp"
#include "plugin/os/log.hpp"
#include "plugin/process/fatal.hpp"

#include <fmt/format.h>

namespace gangway::llvm {
namespace {

/// One field of a text such as `;name;file;line;column;;`, counting from 0.
std::string_view field(std::string_view text, int index, std::string_view otherwise) {
  for (int passed = 0; passed <= index; ++passed) {
    const std::size_t separator = text.find(';');
    if (separator == std::string_view::npos)
      return otherwise;
    text.remove_prefix(separator + 1);
  }
  return text.substr(0, text.find(';'));
}

/// A global variable's name has no fields.
std::string_view name_in(const char *text) {
  return text == nullptr || *text == '\0' ? "unknown" : field(text, 0, text);
}

std::string place_in(std::string_view text, int file_field) {
  const std::string_view path = field(text, file_field, "unknown");
  return fmt::format("{}:{}:{}", path.substr(path.rfind('/') + 1), field(text, 2, "0"),
                     field(text, 3, "0"));
}

std::string place_of(const SourceLocation *location) {
  return place_in(location != nullptr && location->text != nullptr ? location->text : "", 0);
}

std::string count_text(std::uint64_t count) {
  return count == Mapping::infinite ? "INF" : std::to_string(count);
}

std::string_view kind_of(const Item &item) {
  if (item.type.has(MapType::to))
    return item.type.has(MapType::from) ? "tofrom" : "to";
  if (item.type.has(MapType::from))
    return "from";
  if (item.type.has(MapType::is_private))
    return "private";
  if (item.type.has(MapType::attach))
    return item.type.has(MapType::always) ? "attach:always" : "attach";
  if (item.type.has(MapType::literal))
    return "firstprivate";
  return item.size != 0 ? "alloc" : "use_address";
}

void print_info(int device, const std::string &text, std::FILE *stream = stderr) {
  print_lines(fmt::format("omptarget device {} info: {}\n", device, text), stream);
}

std::string describe_hit(const Mapping &mapping, Counts counts, const Item &item,
                         const char *action) {
  const std::string note = fmt::format(" ({})", action);
  const bool holds = item.type.has(MapType::hold);
  return fmt::format("with HstPtrBegin={:#018x}, TgtPtrBegin={:#018x}, Size={}, DynRefCount={}{}, "
                     "HoldRefCount={}{}",
                     item.begin, address_of(mapping.translate(item.begin)), item.size,
                     count_text(counts.dynamic), holds ? "" : note, counts.hold, holds ? note : "");
}

std::string absence_line(const Item &item, std::string_view modifier) {
  return fmt::format("omptarget message: device mapping required by 'present' {} modifier does not "
                     "exist for host address {:#018x} ({} bytes)\n",
                     modifier, item.begin, item.size);
}

std::string in_words(const char *name, std::size_t size) {
  const std::string_view known = name_in(name);
  return known == "unknown" ? fmt::format("an item of {} bytes", size) : fmt::format("`{}`", known);
}

std::string absence_cause(const Item &item) {
  return fmt::format("{} must be present, but is not wholly on the device",
                     in_words(item.name, item.size));
}

constexpr const char *absence_cure = "map it first, with `target data` or `target enter data`";

} // namespace

InfoLog::InfoLog(int device, Construct construct, const SourceLocation *location)
    : device_(device), construct_(construct), location_(location),
      flags_(info_flags().load(std::memory_order_relaxed)) {}

void InfoLog::arguments(const Clauses &clauses) const {
  if ((flags_ & show_arguments) == 0)
    return;
  // The spelling is LLVM's.
  constexpr std::array headings{"Entering OpenMP kernel",
                                "Entering OpenMP data region with being_mapper",
                                "Exiting OpenMP data region with end_mapper",
                                "Updating data within the OpenMP data region with update_mapper"};
  print_info(device_, fmt::format("{} at {} with {} arguments:",
                                  headings.at(static_cast<std::size_t>(construct_)),
                                  place_of(location_), clauses.count));
  for (std::int32_t index = 0; index < clauses.count; ++index) {
    const Item item = clauses[index];
    print_info(device_, fmt::format("{}({})[{}] {}", kind_of(item), name_in(item.name), item.size,
                                    item.type.has(MapType::implicit) ? "(implicit)" : ""));
  }
}

void InfoLog::created(const Mapping &mapping, Counts counts, DevicePointer allocation) const {
  if ((flags_ & show_changes) != 0)
    print_info(device_,
               fmt::format("Creating new map entry with HstPtrBase={:#018x}, HstPtrBegin={:#018x}, "
                           "TgtAllocBegin={:#018x}, TgtPtrBegin={:#018x}, Size={}, DynRefCount={}, "
                           "HoldRefCount={}, Name={}",
                           mapping.base, mapping.begin, address_of(allocation),
                           address_of(mapping.device), mapping.size, counts.dynamic, counts.hold,
                           name_in(mapping.name.c_str())));
}

void InfoLog::removed(const Mapping &mapping) const {
  if ((flags_ & show_changes) != 0)
    print_info(device_, fmt::format("Removing map entry with HstPtrBegin={:#018x}, "
                                    "TgtPtrBegin={:#018x}, Size={}, Name={}",
                                    mapping.begin, address_of(mapping.device), mapping.size,
                                    name_in(mapping.name.c_str())));
}

void InfoLog::found_at_begin(const Mapping &mapping, Counts counts, const Item &item,
                             const char *action) const {
  if ((flags_ & show_hits) != 0)
    print_info(device_,
               fmt::format("Mapping exists{} {}, Name={}",
                           item.type.has(MapType::implicit) ? " (implicit)" : "",
                           describe_hit(mapping, counts, item, action), name_in(item.name)));
}

void InfoLog::found(const Mapping &mapping, const Item &item, const char *action) const {
  if ((flags_ & show_hits) != 0)
    print_info(device_, "Mapping exists " +
                            describe_hit(mapping, {mapping.dynamic_count, mapping.hold_count}, item,
                                         action));
}

void InfoLog::shared(const Item &item) const {
  if ((flags_ & show_changes) != 0)
    print_info(device_, fmt::format("Return HstPtrBegin {:#018x} Size={} for unified shared memory",
                                    item.begin, item.size));
}

void InfoLog::unmatched(const Item &item) const {
  if ((flags_ & show_unmatched) != 0)
    print_info(device_, fmt::format("variable {} does not have a valid device counterpart",
                                    name_in(item.name)));
}

void InfoLog::copied(Direction direction, HostAddress host, DevicePointer device, std::size_t size,
                     const char *name) const {
  if ((flags_ & show_copies) == 0)
    return;
  const std::string ends = direction == Direction::to_device
                               ? fmt::format("host to device, HstPtr={:#018x}, TgtPtr={:#018x}",
                                             host, address_of(device))
                               : fmt::format("device to host, TgtPtr={:#018x}, HstPtr={:#018x}",
                                             address_of(device), host);
  print_info(device_,
             fmt::format("Copying data from {}, Size={}, Name={}", ends, size, name_in(name)));
}

void InfoLog::table(MappingTable &table) const {
  if ((flags_ & show_table) != 0)
    print_table(stderr, device_, MappingTable::Access(table), location_);
}

void InfoLog::fail_to_map(const MappingTable::Access &table, const Item &item,
                          const Mapping *other) const {
  const bool must_be_present = item.type.has(MapType::present);
  std::string lines;
  if (other != nullptr)
    lines = fmt::format("omptarget message: explicit extension not allowed: host address specified "
                        "is {:#018x} ({} bytes), but device allocation maps to host at {:#018x} "
                        "({} bytes)\n",
                        item.begin, item.size, other->begin, other->size);
  if (must_be_present)
    lines += absence_line(item, "map type");
  lines += fmt::format("omptarget error: Call to getTargetPointer returned null pointer ({}).\n",
                       must_be_present ? "'present' map type modifier"
                                       : "device failure or illegal mapping");
  if (construct_ == Construct::region)
    lines += "omptarget error: Call to targetDataBegin failed, abort target.\n"
             "omptarget error: Failed to process data before launching the kernel.\n";
  if (other == nullptr)
    fail(table, std::move(lines), absence_cause(item), absence_cure);
  fail(table, std::move(lines),
       fmt::format("{} overlaps {}, which is on the device, but does not lie within it",
                   in_words(item.name, item.size), in_words(other->name.c_str(), other->size)),
       "map the larger section first, or unmap the other one");
}

void InfoLog::fail_to_find(const MappingTable::Access &table, const Item &item) const {
  fail(table, absence_line(item, construct_ == Construct::update ? "motion" : "map type"),
       absence_cause(item), absence_cure);
}

void InfoLog::fail_for_size(const MappingTable::Access &table, const Item &item) const {
  fail(table, "",
       fmt::format("{} has a length of {} bytes",
                   name_in(item.name) == "unknown" ? "an item" : in_words(item.name, item.size),
                   static_cast<std::int64_t>(item.size)),
       "check the bounds of the array section");
}

void InfoLog::fail_for_device_address(const MappingTable::Access &table, const Item &item) const {
  fail(table, "",
       fmt::format("{} is at {:#x}, which is an address on the device and not on the host",
                   in_words(item.name, item.size), item.begin),
       "name it in `has_device_addr`, or its pointer in `is_device_ptr`, and don't map it; inside "
       "`use_device_addr` or `use_device_ptr`, a name means the device's copy");
}

void InfoLog::report_split_object(const MappingTable::Access &table, const Item &item) const {
  const std::string cause =
      fmt::format("{} and another part of the same object were mapped by different constructs, or "
                  "lie far apart, so one pointer can't lead to both on the device",
                  in_words(item.name, item.size));
  const char *const cure = "map the whole object, or all of its parts in one construct";
  if (construct_ == Construct::region)
    fail(table, "", cause, cure);
  static std::atomic_flag has_warned;
  if (!has_warned.test_and_set())
    log(LogLevel::warn,
        explain("a pointer on the device leads only to the part that was named last",
                Failure::found(Cause::defect, cause, cure)));
}

void InfoLog::fail(const MappingTable::Access &table, std::string lines, std::string cause,
                   std::string cure) const {
  std::fflush(stdout);
  print_lines(lines);
  if ((flags_ & show_table) != 0)
    print_table(stderr, device_, table, location_);
  const std::string place = place_of(location_);
  const bool has_place = !place.ends_with(":0:0");
  lines = has_place ? place + ": " : "";
  lines += mandatory_failure;
  print_lines(lines);
  if (!has_place)
    cure += "; compile with -gline-tables-only to see names and lines";
  fatal_exit(ExitMode::abort,
             explain(fmt::format("a construct's data can't be mapped on device {}", device_),
                     Failure::found(Cause::defect, std::move(cause), std::move(cure))));
}

std::string_view name_of_item(const char *text) {
  return name_in(text) != "unknown" ? name_in(text) : "";
}

void print_table(std::FILE *stream, int device, const MappingTable::Access &table,
                 const SourceLocation *location) {
  if (table.all().empty()) {
    print_info(device, "OpenMP Host-Device pointer mappings table empty", stream);
    return;
  }
  print_info(
      device,
      fmt::format("OpenMP Host-Device pointer mappings after block at {}:", place_of(location)),
      stream);
  print_info(device,
             "Host Ptr           Target Ptr         Size (B) DynRefCount HoldRefCount Declaration",
             stream);
  for (const auto &[begin, mapping] : table.all())
    if (mapping.device != DevicePointer::null)
      print_info(device,
                 fmt::format("{:#018x} {:#018x} {:<8} {:<11} {:<12} {} at {}", begin,
                             address_of(mapping.device), mapping.size,
                             count_text(mapping.dynamic_count), mapping.hold_count,
                             name_in(mapping.name.c_str()), place_in(mapping.name, 1)),
                 stream);
}

} // namespace gangway::llvm
