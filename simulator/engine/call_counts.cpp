#include "simulator/engine/call_counts.hpp"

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
  for (std::size_t index = 0; index < names_.size(); ++index)
    if (counts_[index] != 0)
      text += std::string(names_[index]) + " " + std::to_string(counts_[index]) + "\n";
  if (bytes_to_device_ != 0)
    text += "bytes_to_device " + std::to_string(bytes_to_device_) + "\n";
  if (bytes_from_device_ != 0)
    text += "bytes_from_device " + std::to_string(bytes_from_device_) + "\n";
  if (most_kernels_ != 0)
    text += "kernels_at_once " + std::to_string(most_kernels_) + "\n";
  text += "waits " + std::to_string(waits_) + "\n";
  std::fputs(text.c_str(), file);
  std::fclose(file);
}

} // namespace gangway::simulator
