#include "simulator/driver/call_counts.hpp"

#include "simulator/engine/note.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace gangway::simulator {

CallCounts::Kernel::Kernel(CallCounts &counts) : counts_(counts) {
  const unsigned now = ++counts.kernels_;
  for (unsigned most = counts.most_kernels_; most < now;)
    counts.most_kernels_.compare_exchange_weak(most, now);
}

CallCounts::CallCounts(std::span<const std::string_view> names, std::string path)
    : names_(names), path_(std::move(path)), counts_(names.size()) {
  // A failure shows again, and is reported, when the counts are written.
  if (std::FILE *file = path_.empty() ? nullptr : std::fopen(path_.c_str(), "we"))
    std::fclose(file);
}

void CallCounts::write() const {
  if (path_.empty())
    return;
  std::FILE *file = std::fopen(path_.c_str(), "ae");
  if (file == nullptr) {
    note("GANGWAY_SIM_CALL_COUNTS: can't write " + path_ + ": " + std::strerror(errno));
    return;
  }
  std::string text;
  const auto add_line = [&](std::string_view name, std::uint64_t count) {
    text += std::string(name) + " " + std::to_string(count) + "\n";
  };
  const auto add = [&](std::string_view name, std::uint64_t count) {
    if (count != 0)
      add_line(name, count);
  };
  for (std::size_t index = 0; index < names_.size(); ++index)
    add(names_[index], counts_[index]);
  add("bytes_to_device", bytes_to_device_);
  add("bytes_from_device", bytes_from_device_);
  add("bytes_between_devices", bytes_between_devices_);
  add("host_pins", host_pins_);
  add("kernels_at_once", most_kernels_);
  if (execution.warp_instructions != 0) {
    add_line("warp_instructions", execution.warp_instructions);
    add_line("memory_sectors", execution.memory_sectors);
    add_line("device_mallocs", execution.device_mallocs);
    add_line("system_fences", execution.system_fences);
  }
  add_line("waits", waits_);
  std::fputs(text.c_str(), file);
  std::fclose(file);
}

} // namespace gangway::simulator
