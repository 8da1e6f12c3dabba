#pragma once

#include "formats/values.hpp"
#include "plugin/hal/timing.hpp"
#include "plugin/os/forks.hpp"

#include <unistd.h>

#include <mutex>
#include <optional>
#include <set>

namespace gangway::profile {

/// A file in the Trace Event format, which is valid JSON after each write. It keeps only its last
/// few events in memory. It opens the file for each write, since the program could take a
/// descriptor that was kept for its own. A failure to write ends the trace, with a warning.
/// Thread-safe.
class Timeline {
public:
  struct Track {
    /// -1 for the host, whose tracks are its threads.
    int device;
    int number;
  };

  /// `%p` and `%r` stand for the process and its rank.
  formats::Parsed<void> open(std::string_view pattern);
  void name_device(int device, std::string_view text);
  /// `details` are the members of a JSON object.
  void add(Track track, std::string_view category, std::string_view text, TimeSpan span,
           std::string_view details = {});
  /// From now on each event is written at once.
  void stop_buffering();

  /// The text as a JSON string. Bytes that are no UTF-8 are replaced.
  static std::string quoted(std::string_view text);

private:
  void name(std::string_view what, int group, int track, std::string_view name);
  bool claim();
  void write();
  /// Null, or the reason for a failure.
  const char *append(int file, std::string_view text);

  const pid_t process_ = process_id();
  const TimeSpan::Clock::time_point start_ = TimeSpan::Clock::now();
  std::mutex mutex_;
  /// Absolute, once the file is claimed.
  std::string path_;
  /// The file's device and inode; empty once the trace has ended.
  std::optional<std::pair<dev_t, ino_t>> identity_;
  /// The offset of the brackets that end the file.
  off_t end_ = 0;
  std::string buffer_;
  std::size_t most_buffered_ = 64 << 10;
  std::set<std::pair<int, int>> named_queues_;
};

/// The process's file for such a pattern.
formats::Parsed<std::string> expand_path(std::string_view pattern);

} // namespace gangway::profile
