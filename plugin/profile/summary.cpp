#include "plugin/profile/summary.hpp"

#include "formats/printable.hpp"
#include "formats/regions.hpp"
#include "formats/values.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::profile {
namespace {

constexpr std::size_t most_findings = 5;

std::string format_time(Summary::Duration time) {
  const double seconds = std::chrono::duration<double>(time).count();
  if (seconds >= 1)
    return fmt::format("{:.2f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.2f} ms", 1e3 * seconds)
                         : fmt::format("{:.1f} us", 1e6 * seconds);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

} // namespace

std::pair<std::uint64_t, std::uint64_t> teams_and_threads(const LaunchShape &shape,
                                                          bool is_from_gcc) {
  const auto [x, y, z] = shape.extent;
  const std::uint64_t teams = std::uint64_t{shape.blocks} * shape.block_rows * shape.block_planes;
  // GCC's lanes are the first dimension on NVIDIA, and the second on AMD.
  if (is_from_gcc)
    return {teams, x == 1 ? z : y};
  return {teams, x * y * z};
}

Summary::Row &Summary::row_for(const std::string &kernel) {
  const std::optional<formats::RegionName> region = formats::RegionName::of(kernel);
  const std::scoped_lock lock(mutex_);
  return rows_
      .try_emplace(kernel, Row{formats::printable(formats::readable_name(kernel)),
                               region.has_value(), region && region->is_from_gcc})
      .first->second;
}

void Summary::add_launch(Row &row, const LaunchShape &shape) {
  const std::scoped_lock lock(mutex_);
  const auto present = teams_and_threads(shape, row.is_from_gcc);
  row.shape_varies = row.shape_varies || (row.launches != 0 && present != row.shape);
  row.shape = std::max(row.shape, present);
  ++row.launches;
}

void Summary::add_time(Row &row, Duration time) {
  const std::scoped_lock lock(mutex_);
  row.time += time;
}

void Summary::add_copy(Direction direction, std::uint64_t bytes, Duration time) {
  const std::scoped_lock lock(mutex_);
  Copies &copies = copies_.at(static_cast<std::size_t>(direction));
  copies = {copies.count + 1, copies.bytes + bytes, copies.time + time};
}

void Summary::assign(Row &row, Direction direction, std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  row.bytes.at(static_cast<std::size_t>(direction)) += bytes;
}

std::string Summary::table() const {
  std::vector<const Row *> rows;
  constexpr std::string_view other = "outside regions";
  std::size_t width = other.size();
  for (const auto &[kernel, row] : rows_)
    if (row.launches != 0) {
      rows.push_back(&row);
      width = std::max(width, row.name.size());
    }
  std::ranges::stable_sort(rows, std::greater{}, &Row::time);

  std::string lines;
  const auto add = [&](const auto &...cells) {
    lines += fmt::format("\n  {1:<{0}}  {2:>8}  {3:>11}  {4:>11}  {5:>11}  {6}", width, cells...);
    lines.erase(lines.find_last_not_of(' ') + 1);
  };
  add("region", "launches", "device time", "to device", "from device", "teams x threads");
  std::array rest{copies_[0].bytes, copies_[1].bytes};
  for (const Row *row : rows) {
    add(row->name, row->launches, format_time(row->time), formats::format_size(row->bytes[0]),
        formats::format_size(row->bytes[1]),
        fmt::format("{} x {}{}", row->shape.first, row->shape.second,
                    row->shape_varies ? " and others" : ""));
    for (const std::size_t direction : {0, 1})
      rest.at(direction) -= std::min(rest.at(direction), row->bytes.at(direction));
  }
  add(other, "", "", formats::format_size(rest[0]), formats::format_size(rest[1]), "");
  for (const auto &[copies, words] : {std::pair(copies_[0], "to"), {copies_[1], "from"}})
    lines += fmt::format("\n  {} devices: {} bytes in {}, {}", words, copies.bytes,
                         counted(copies.count, "copy", "copies"), format_time(copies.time));
  return lines;
}

std::string Summary::describe_waste() {
  const std::vector<Waste::Finding> findings = waste.findings();
  if (findings.empty())
    return "\n  no waste was found";
  const auto time_for = [&](std::size_t direction, std::uint64_t bytes) {
    const Copies &copies = copies_.at(direction);
    const double share = std::min(
        static_cast<double>(bytes) / static_cast<double>(std::max(copies.bytes, 1UL)), 1.0);
    return std::chrono::duration_cast<Duration>(copies.time * share);
  };
  std::string lines;
  for (const Waste::Finding &finding :
       std::span(findings).first(std::min(findings.size(), most_findings))) {
    const bool is_named = !finding.name.empty();
    const std::string name = formats::printable(finding.name);
    const std::string subject =
        is_named ? fmt::format("`{}` ({})", name, formats::format_size(finding.bytes))
                 : fmt::format("{} at {:#x}", formats::format_size(finding.bytes), finding.address);
    lines += "\n  waste: " + subject;
    if (finding.returned != 0)
      lines += fmt::format(" came back and went up unchanged {}{}",
                           counted(finding.returned, "time", "times"),
                           finding.repeated != 0 ? ", and" : "");
    if (finding.repeated != 0)
      lines += " went up again with the same bytes " + counted(finding.repeated, "time", "times");
    const std::uint64_t up = finding.wasted(Direction::up);
    const std::uint64_t down = finding.wasted(Direction::down);
    lines += fmt::format("\n    cost: {}, about {}\n    cure: `target data map({}: {})` around the "
                         "regions, and `target update` only where the host {} it",
                         formats::format_size(up + down),
                         format_time(time_for(0, up) + time_for(1, down)),
                         finding.has_come_back ? "tofrom" : "to", is_named ? name : "...",
                         finding.has_come_back ? "reads or changes" : "changes");
  }
  if (findings.size() > most_findings)
    lines += fmt::format("\n  and {} that cost less", findings.size() - most_findings);
  return lines;
}

std::string Summary::text() {
  const std::scoped_lock lock(mutex_);
  std::uint64_t regions = 0;
  for (const auto &[kernel, row] : rows_)
    regions += row.is_region ? row.launches : 0;
  const std::string headline = counted(regions, "region", "regions") + " ran on a GPU";
  return regions + copies_[0].count + copies_[1].count == 0 ? headline
                                                            : headline + table() + describe_waste();
}

} // namespace gangway::profile
