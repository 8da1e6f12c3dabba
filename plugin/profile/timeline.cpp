#include "plugin/profile/timeline.hpp"

#include "plugin/os/file_lock.hpp"
#include "plugin/os/log.hpp"
#include "plugin/os/mpi_job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

namespace gangway::profile {
namespace {

constexpr std::string_view json_end = "\n]}\n";

/// The format has only processes and threads, so a device is a process that can't exist.
int group_of(int device, pid_t process) {
  constexpr int beyond_any_process = 1 << 22;
  return device < 0 ? process : beyond_any_process + 1 + device;
}

} // namespace

formats::Parsed<std::string> expand_path(std::string_view pattern) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      path += pattern[at];
      continue;
    }
    const std::string_view letter = pattern.substr(++at, 1);
    if (letter == "p")
      path += std::to_string(process_id());
    else if (letter == "r")
      path += mpi::rank().value_or("0");
    else if (letter == "%")
      path += '%';
    else
      return std::unexpected("expected p, r or % after each %");
  }
  return path;
}

/// Leaves a file alone that a running process is writing. Then `errno` is EWOULDBLOCK.
bool Timeline::claim() {
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (file < 0)
    return false;
  // Not every file system has locks.
  const bool is_taken = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (struct stat status{}; !is_taken && ftruncate(file, 0) == 0 && fstat(file, &status) == 0) {
    identity_.emplace(status.st_dev, status.st_ino);
    keep_locks_after_close(file);
    // The program may change its folder, or close the descriptor behind a name in /dev/fd.
    std::error_code nameless;
    if (const auto real = std::filesystem::canonical(path_, nameless); !nameless)
      path_ = real;
  }
  const int reason = errno;
  close(file);
  errno = reason;
  return identity_.has_value();
}

formats::Parsed<void> Timeline::open(std::string_view pattern) {
  path_ = expand_path(pattern).value_or(std::string(pattern));
  if (!claim() && errno == EWOULDBLOCK) {
    log(LogLevel::warn,
        fmt::format("another process is writing the trace, so this one's is {}.PID, "
                    "with its process id; put %r or %p in the name",
                    path_));
    path_ += fmt::format(".{}", process_);
    claim();
  }
  if (!identity_)
    return std::unexpected(
        explain("the trace can't be written",
                Failure::found(
                    Cause::other,
                    fmt::format("{}: {}", path_,
                                errno == EINVAL ? "it is no regular file" : std::strerror(errno)),
                    "give --trace (GANGWAY_TRACE) a file in a folder that you may write to")));
  const std::string title = mpi::label() + program_invocation_short_name;
  buffer_ = fmt::format(R"({{"displayTimeUnit":"ns","traceEvents":[)"
                        "\n"
                        R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
                        process_, quoted(title));
  write();
  return {};
}

std::string Timeline::quoted(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void Timeline::name(std::string_view what, int group, int track, std::string_view name) {
  buffer_ += fmt::format(",\n"
                         R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                         what, group, track, quoted(name));
}

void Timeline::name_device(int device, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  name("process", group_of(device, process_), 0, text);
}

void Timeline::add(Track track, std::string_view category, std::string_view text, TimeSpan span,
                   std::string_view details) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const int group = group_of(track.device, process_);
  const std::scoped_lock lock(mutex_);
  if (track.device >= 0 && named_queues_.emplace(track.device, track.number).second)
    name("thread", group, track.number, "queue");
  buffer_ += fmt::format(
      ",\n"
      R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
      category, quoted(text), group, track.number,
      std::max(Microseconds(span.start - start_).count(), 0.0),
      std::max(Microseconds(span.end - span.start).count(), 0.0), details);
  if (buffer_.size() >= most_buffered_)
    write();
}

void Timeline::stop_buffering() {
  const std::scoped_lock lock(mutex_);
  most_buffered_ = 0;
  write();
}

void Timeline::write() {
  const std::string text = std::exchange(buffer_, {}).append(json_end);
  if (!identity_ || process_id() != process_)
    return;
  const int file = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  const char *trouble = file < 0 ? std::strerror(errno) : append(file, text);
  if (file >= 0)
    close(file);
  if (trouble == nullptr)
    return;
  log(LogLevel::warn, fmt::format("the trace ends early: {}: {}", path_, trouble));
  identity_.reset();
}

const char *Timeline::append(int file, std::string_view text) {
  if (struct stat status{};
      fstat(file, &status) != 0 || identity_ != std::pair(status.st_dev, status.st_ino))
    return "another file has taken its name";
  errno = ENOSPC;
  if (pwrite(file, text.data(), text.size(), end_) == std::ssize(text)) {
    end_ += std::ssize(text) - std::ssize(json_end);
    return nullptr;
  }
  const int reason = errno;
  // The brackets had that room before.
  if (end_ != 0 && pwrite(file, json_end.data(), json_end.size(), end_) > 0)
    std::ignore = ftruncate(file, end_ + std::ssize(json_end));
  return std::strerror(reason);
}

} // namespace gangway::profile
