/// Redirects the calls that loaded objects make to libgomp, by rewriting their import tables.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gangway::gcc {

struct Diversion {
  std::string_view name;
  const void *to;
};

/// An entry of an import table, and what it is to hold.
struct Rewrite {
  std::uintptr_t entry;
  const void *value;
};

/// In the object that holds `address`, or with null in every object that links libgomp. It takes
/// the lock of the loader's list. A read-only table needs the right to write to /proc/self/mem.
void divert(std::span<const Diversion> diversions, const void *address = nullptr);

/// The same in two steps. The second takes no lock and no memory, so a forked child can use its
/// parent's plan, and needs that right for any table.
std::vector<Rewrite> plan_diversions(std::span<const Diversion> diversions);
void carry_out(std::span<const Rewrite> plan);

} // namespace gangway::gcc
