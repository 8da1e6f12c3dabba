#include "plugin/llvm/mapping/transfers.hpp"

#include "plugin/profile/recorder.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::llvm {
namespace {

/// Calls `visit(offset in the section, the device's bytes)` for each attachment's part in it.
template <class Visit>
void for_each_attachment(const Section &section, Visit visit) {
  const auto &attachments = section.mapping->attachments;
  auto next = attachments.upper_bound(section.begin);
  if (next != attachments.begin())
    --next;
  const HostAddress end = section.begin + section.size;
  for (; next != attachments.end() && next->first < end; ++next) {
    const HostAddress first = std::max(next->first, section.begin);
    const HostAddress last = std::min(next->first + next->second.content.size(), end);
    if (first < last)
      visit(first - section.begin,
            std::string_view(next->second.content).substr(first - next->first, last - first));
  }
}

bool has_attachment(const Section &section) {
  if (section.mapping->attachments.empty())
    return false;
  bool found = false;
  for_each_attachment(section, [&](std::size_t, std::string_view) { found = true; });
  return found;
}

UploadList::Target target_in(const Mapping &mapping) {
  return {mapping.block, {mapping.device, mapping.size}, mapping.padding, mapping.is_new()};
}

} // namespace

bool Transfers::is_device_address(const MappingTable::Access &table, HostAddress address) const {
  OffloadDevice &target = operations_.target;
  return target.is_gpu() && (table.is_in_global(DevicePointer{address}, 1) ||
                             target.device().allocator.holds(DevicePointer{address}));
}

void Transfers::flush_unless_combined() {
  if (!are_combined())
    flush();
}

void Transfers::write_private(const Room &room, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return;
  uploads_.add({room.block, {}, 0, true}, blocks.address(room), from, bytes, false);
  flush_unless_combined();
}

void Transfers::write_private(const Room &room, std::size_t offset, std::string_view value) {
  uploads_.add_value({room.block, {}, 0, true}, blocks.address(room) + offset, value);
  flush_unless_combined();
}

void Transfers::upload(const Section &section) {
  if (section.size == 0)
    return;
  info_log_.copied(Direction::to_device, section.begin, section.device(), section.size,
                   section.mapping->name.c_str());
  if (profile::Recorder::get() != nullptr)
    to_record_.emplace_back(section, Direction::to_device);
  // In one piece, so that another thread's kernel never meets the host's pointers.
  const UploadList::Target target = target_in(*section.mapping);
  const bool is_patched = has_attachment(section);
  uploads_.add(target, section.device(), bytes_at(section.begin), section.size, is_patched);
  if (is_patched)
    for_each_attachment(section, [&](std::size_t offset, std::string_view content) {
      uploads_.add_value(target, section.device() + offset, content);
    });
  flush_unless_combined();
}

void Transfers::attach(Mapping &holder, HostAddress address, Attachment attachment) {
  Attachment &kept = holder.attachments[address];
  const bool is_in_place = kept.content == attachment.content;
  kept = std::move(attachment);
  if (is_in_place)
    return;
  info_log_.copied(Direction::to_device, address, holder.translate(address), kept.content.size(),
                   holder.name.c_str());
  uploads_.add_value(target_in(holder), holder.translate(address), kept.content);
  flush_unless_combined();
}

void Transfers::download(const Section &section) {
  info_log_.copied(Direction::from_device, section.begin, section.device(), section.size,
                   section.mapping->name.c_str());
  if (profile::Recorder::get() != nullptr)
    to_record_.emplace_back(section, Direction::from_device);
  void *to = bytes_at(section.begin);
  if (has_attachment(section)) {
    // An attached pointer is never stored to, not even for a moment: other threads may follow it.
    to = nullptr;
    std::size_t done = 0;
    const auto store_until = [&](std::size_t offset) {
      if (offset > done)
        parts_.push_back({downloads_.size(), done, offset - done, bytes_at(section.begin + done)});
    };
    for_each_attachment(section, [&](std::size_t offset, std::string_view content) {
      store_until(offset);
      done = std::max(done, offset + content.size());
    });
    store_until(section.size);
  }
  downloads_.push_back({to, section.device(), section.size});
  flush_unless_combined();
}

void Transfers::flush() {
  if (!uploads_.empty())
    uploads_.send(operations_);
  if (!downloads_.empty())
    receive();
  for (const auto &[section, direction] : to_record_)
    profile::note_item(
        operations_.target.number(),
        direction == Direction::to_device ? profile::Direction::up : profile::Direction::down,
        bytes_at(section.begin), section.size, name_of_item(section.mapping->name.c_str()));
  to_record_.clear();
}

void Transfers::receive() {
  std::size_t bytes = 0;
  for (const Download &download : downloads_)
    bytes += download.to == nullptr ? download.bytes : 0;
  recycling::String buffer(bytes, '\0');
  char *next = buffer.data();
  for (Download &download : downloads_)
    if (download.to == nullptr) {
      download.to = next;
      next += download.bytes;
    }
  operations_.download(downloads_);
  for (const Part &part : parts_)
    std::memcpy(part.to, static_cast<const char *>(downloads_[part.download].to) + part.offset,
                part.bytes);
  downloads_.clear();
  parts_.clear();
}

void Transfers::expect_download(const Section &section) {
  if (section.size == 0 || !section.mapping->is_new() ||
      section.mapping->block != blocks.first_shared())
    return;
  expected_start_ = std::min(expected_start_, section.device());
  expected_end_ = std::max(expected_end_, section.device() + section.size);
}

void Transfers::announce_results() const {
  operations_.region->results =
      expected_start_ < expected_end_
          ? DeviceRange{expected_start_, address_of(expected_end_) - address_of(expected_start_)}
          : DeviceRange{};
}

} // namespace gangway::llvm
