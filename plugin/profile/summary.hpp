#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/profile/waste.hpp"

#include <array>

namespace gangway::profile {

/// What the drivers were given, for each kernel. Thread-safe.
class Summary {
public:
  using Duration = TimeSpan::Clock::duration;
  /// One kernel's totals. A row lives for ever, and is changed only through the Summary.
  struct Row {
    std::string name;
    bool is_region = false;
    bool is_from_gcc = false;
    std::uint64_t launches = 0;
    Duration time{};
    /// The bytes that its regions have copied, by direction.
    std::array<std::uint64_t, 2> bytes{};
    std::pair<std::uint64_t, std::uint64_t> shape;
    bool shape_varies = false;
  };

  Row &row_for(const std::string &kernel);
  void add_launch(Row &row, const LaunchShape &shape);
  void add_time(Row &row, Duration time);
  /// Counts any copy, whether or not it is a region's.
  void add_copy(Direction direction, std::uint64_t bytes, Duration time);
  /// Says that bytes of such copies are a region's.
  void assign(Row &row, Direction direction, std::uint64_t bytes);

  std::string text();

  Waste waste;

private:
  struct Copies {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    Duration time{};
  };

  std::string table() const;
  std::string describe_waste();

  std::mutex mutex_;
  std::map<std::string, Row> rows_;
  std::array<Copies, 2> copies_;
};

/// A launch's shape in OpenMP's terms, where a thread of GCC's is a whole warp.
std::pair<std::uint64_t, std::uint64_t> teams_and_threads(const LaunchShape &shape,
                                                          bool is_from_gcc);

} // namespace gangway::profile
