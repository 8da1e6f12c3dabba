#pragma once

#include "plugin/llvm/mapping/small_vector.hpp"

#include <cstdint>

namespace gangway::llvm {

/// The ranges of the host's memory that one construct is about to copy, in either direction. They
/// are sorted only when another construct asks about them. Not thread-safe.
class Claims {
public:
  void add(std::uintptr_t begin, std::size_t size);
  bool empty() const { return ranges_.empty(); }
  bool overlap(std::uintptr_t begin, std::size_t size);
  bool overlap(Claims &other);

private:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
  };

  void sort_and_join();

  SmallVector<Range, 2> ranges_;
  /// The ranges are in order, and disjoint.
  bool is_sorted_ = true;
};

} // namespace gangway::llvm
