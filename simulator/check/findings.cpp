#include "simulator/check/findings.hpp"

#include "formats/regions.hpp"
#include "formats/values.hpp"
#include "simulator/engine/note.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <set>
#include <utility>

namespace gangway::simulator {
namespace {

constexpr std::size_t most_reports = 20;

struct Words {
  const char *title;
  const char *cure;
};

/// The title and cure for each Finding::Kind, in its order.
constexpr std::array<Words, 7> words{{
    {"an access through a pointer that was never mapped",
     "map what the pointer points to, as in map(p[0:n]); for a member, map(s, s.p[0:n])"},
    {"an access outside mapped data",
     "check the loop's bounds against the length in the map clause"},
    {"a use of data after it was unmapped",
     "keep it mapped until its last use: move the `target exit data`, or widen the `target data`"},
    {"a read of device memory that nothing has written",
     "map it with `to` or `tofrom` in place of `alloc` or `from`, or `target update to` it first"},
    {"a misaligned access", "look for a pointer cast or a packed type"},
    {"a device stack overflow",
     "limit the recursion, or map large local arrays; GCN_STACK_SIZE and LIBOMPTARGET_STACK_SIZE "
     "enlarge some stacks"},
    {"a deadlock", "look for a barrier that not every thread reaches, a lock that is never unset, "
                   "or a wait for another team"},
}};

constexpr Words null_pointer{
    "an access through a null pointer",
    "`malloc` and `allocate` give one when the device's heap is full: allocate less at once, or "
    "raise LIBOMPTARGET_HEAP_SIZE (Clang) or GCN_HEAP_SIZE (GCC on AMD)\n"
    "a pointer from the host is null if it was so there, or under GCC if its target is not mapped"};

const Words &words_for(const Finding &finding) {
  // An index may carry a null pointer far, but no device memory lies this low.
  if (finding.kind == Finding::Kind::unmapped && !finding.is_on_host && finding.address >> 32 == 0)
    return null_pointer;
  return words.at(static_cast<std::size_t>(finding.kind));
}

/// In GCC's code a thread is a whole warp or wave.
std::string describe(const LaneId &lane_id, const std::string &kernel) {
  const std::optional<formats::RegionName> region = formats::RegionName::of(kernel);
  const unsigned thread = region && region->is_from_gcc
                              ? lane_id.warp
                              : lane_id.warp * lane_id.warp_size + lane_id.lane;
  return fmt::format("team {}, thread {}", lane_id.team, thread);
}

std::string describe(const Labels::Data &data, std::uint64_t address, bool on_host) {
  const std::uint64_t size = data.place.end - data.place.start;
  const std::uint64_t start = on_host ? data.host_address : data.place.start;
  const std::string subject =
      fmt::format("{}{} at {:#x}{}", data.name.empty() ? "" : fmt::format("`{}`, ", data.name),
                  formats::format_size(size), start, on_host ? " on the host" : "");
  if (address < start)
    return fmt::format("{}; the access is {} before it", subject,
                       formats::format_size(start - address));
  if (address - start == size)
    return subject + "; the access is just past its end";
  if (address - start > size)
    return fmt::format("{}; the access is {} past its end", subject,
                       formats::format_size(address - start - size));
  return fmt::format("{}; the access is at offset {}{}", subject, address - start,
                     on_host ? ", so the pointer was not translated" : "");
}

} // namespace

std::string Finding::report() const {
  std::string lines = fmt::format("check: {}", words_for(*this).title);
  const auto add = [&](std::string_view label, std::string_view text) {
    std::set<std::string_view> said;
    bool has_gaps = false;
    for (const std::string_view line : formats::split(text, '\n')) {
      // Warps that wait at one place differ only in their names.
      const std::size_t verb = line.find(" waits ");
      if (said.insert(verb != line.npos ? line.substr(verb) : line).second && line != "...")
        lines += fmt::format("\n  {:9}{}", std::exchange(label, ""), line);
      else
        has_gaps = true;
    }
    if (has_gaps)
      lines += fmt::format("\n  {:9}and more of the like", "");
  };
  add("region:", formats::readable_name(kernel));
  if (location.lane_id)
    add("by:", describe(*location.lane_id, kernel));
  add("what:", location.what);
  if (nearest)
    add("nearest:", describe(*nearest, address, is_on_host));
  else if (kind == Kind::unmapped)
    add("nearest:", "no mapping is known to be near");
  add("where:", location.place.starts_with("in ") ? location.place.substr(3) : location.place);
  add("cure:", words_for(*this).cure);
  return lines;
}

Findings::Count &Findings::add(const Finding &finding) {
  const std::string &line = finding.location.source_line;
  std::string title =
      fmt::format("{} in {}{}{}", words_for(finding).title, formats::readable_name(finding.kernel),
                  line.empty() ? "" : " at ", line);
  const std::scoped_lock lock(mutex_);
  if (entries_.empty())
    on_exit(
        [](int status, void *self) {
          static_cast<Findings *>(self)->sum_up();
          // From a handler, glibc goes on with the remaining ones and uses the new status.
          if (status == 0)
            std::exit(1);
        },
        this);
  Entry &entry = entries_[title + (finding.nearest ? finding.nearest->name : "")];
  if (entry.count++ == 0) {
    entry.title = std::move(title);
    if (entries_.size() <= most_reports) {
      note(finding.report());
      entry.told = 1;
    }
  }
  return entry.count;
}

void Findings::sum_up() {
  const std::scoped_lock lock(mutex_);
  for (auto &[key, entry] : entries_)
    if (const std::uint64_t count = entry.count; count != std::exchange(entry.told, count))
      note(fmt::format("check: {} time{} in all: {}", count, count == 1 ? "" : "s", entry.title));
}

} // namespace gangway::simulator
