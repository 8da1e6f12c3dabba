// The entry points that compiled code and libomp call. The compiler has put a `nowait` form in a
// task; the dependences that follow its arguments are never read, since not every version passes
// them.
#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/constructs.hpp"
#include "plugin/llvm/entry/entry_point.hpp"
#include "plugin/llvm/host_versions.hpp"
#include "plugin/llvm/libomp/ompt.hpp"

#include <algorithm>
#include <utility>

namespace gangway::llvm {
namespace {

using std::int32_t;
using std::int64_t;

/// The compiler's argument block. Version 1 ends after the trip count.
struct KernelArguments {
  std::uint32_t version;
  int32_t count;
  void **bases;
  void **begins;
  const int64_t *sizes;
  const int64_t *types;
  void **names;
  void **mappers;
  std::uint64_t trip_count;
  std::uint64_t flags;
  int32_t teams[3];
  int32_t threads[3];
  std::uint32_t shared_bytes;
};
static_assert(sizeof(KernelArguments) == 104);

constexpr std::uint32_t newest_version = 3;
constexpr std::uint64_t has_nowait = 0x1;
constexpr std::uint64_t cuda_style_launch = 0x2;
constexpr int32_t no_teams = -1;

/// Code for the old entry points announces its thread's next trip count in a call of its own.
thread_local std::uint64_t next_trip_count = 0;

bool copies_back(const Clauses &clauses) {
  return std::ranges::any_of(std::span(clauses.types, clauses.count),
                             [](int64_t type) { return (type & MapType::from) != 0; });
}

void data_construct(Construct construct, int64_t device, const Clauses &clauses) noexcept {
  guarded([&] {
    const bool only_unmaps = construct == Construct::end && !copies_back(clauses);
    if (only_unmaps && is_inherited(device))
      return;
    if (const auto target = find_target(device, only_unmaps ? Purpose::release : Purpose::work))
      run_data_construct(*target, construct, clauses);
  });
}

/// Not zero if the caller must run the region's host version.
int old_region(int64_t device, const void *id, const Clauses &clauses, int32_t teams,
               int32_t threads) noexcept {
  return guarded([&] {
    const std::uint64_t trip_count = std::exchange(next_trip_count, 0);
    const DeviceUse target = find_target(device, Purpose::region);
    if (target == nullptr)
      return 1;
    run_region(*target, clauses, {id, 1, teams, std::max(threads, 0), trip_count});
    return 0;
  });
}

[[noreturn]] void refuse_region(std::string cause, std::string cure) {
  fatal_exit(ExitMode::abort,
             explain("a target region can't be launched",
                     Failure::found(Cause::defect, std::move(cause), std::move(cure))));
}

LaunchRequest read_request(const void *id, int32_t teams, int32_t threads,
                           const KernelArguments &block) {
  if (block.version > newest_version)
    refuse_region("its arguments have version " + std::to_string(block.version) +
                      ", which is newer than Gangway knows",
                  "build with Clang 22 or older, or use the compiler's own libomptarget");
  LaunchRequest request{id, block.version, teams, std::max(threads, 0), block.trip_count};
  if (block.version < 2)
    return request;
  if ((block.flags & cuda_style_launch) != 0)
    refuse_region("it is a CUDA kernel, built with -foffload-via-llvm",
                  "use the compiler's own libomptarget");
  for (const int dimension : {1, 2}) {
    request.more_teams.at(dimension - 1) = std::max(block.teams[dimension], 1);
    request.more_threads.at(dimension - 1) = std::max(block.threads[dimension], 1);
  }
  request.teams = teams == no_teams ? no_teams : std::max(block.teams[0], 0);
  request.threads = std::max(block.threads[0], 0);
  request.shared_bytes = block.shared_bytes;
  request.is_nowait = (block.flags & has_nowait) != 0;
  return request;
}

int region(const void *site, const SourceLocation *location, int64_t device, int32_t teams,
           int32_t threads, const void *id, const KernelArguments &block) noexcept {
  return guarded([&] {
    const Clauses clauses{block.count, block.bases,   block.begins, block.sizes, block.types,
                          block.names, block.mappers, location,     site};
    const DeviceUse target = find_target(device, Purpose::region);
    if (target == nullptr) {
      if (!offload_is_disabled() && block.version <= newest_version)
        require_host_version(id, clauses);
      return 1;
    }
    const LaunchRequest request = read_request(id, teams, threads, block);
    if (request.is_nowait)
      run_nowait_region(*target, clauses, request);
    else
      run_region(*target, clauses, request);
    return 0;
  });
}

} // namespace

#define MAPS int32_t count, void **bases, void **begins, const int64_t *sizes, const int64_t *types
#define EXTRAS void **names, void **mappers
#define PLAIN_CLAUSES                                                                              \
  {count, bases, begins, sizes, types, nullptr, nullptr, nullptr, GANGWAY_CALL_SITE}

#define FULL_CLAUSES                                                                               \
  {count, bases, begins, sizes, types, names, mappers, location, GANGWAY_CALL_SITE}

#define DATA_CONSTRUCT(kind, form)                                                                 \
  GANGWAY_LLVM_ENTRY(void, __tgt_target_data_##kind##form)(int64_t device, MAPS) {                 \
    data_construct(Construct::kind, device, PLAIN_CLAUSES);                                        \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(void, __tgt_target_data_##kind##form##_mapper)                                \
  (const SourceLocation *location, int64_t device, MAPS, EXTRAS) {                                 \
    data_construct(Construct::kind, device, FULL_CLAUSES);                                         \
  }

#define CONSTRUCTS(form)                                                                           \
  DATA_CONSTRUCT(begin, form)                                                                      \
  DATA_CONSTRUCT(end, form)                                                                        \
  DATA_CONSTRUCT(update, form)                                                                     \
  GANGWAY_LLVM_ENTRY(int, __tgt_target_kernel##form)                                               \
  (const SourceLocation *location, int64_t device, int32_t teams, int32_t threads, const void *id, \
   const KernelArguments *block) {                                                                 \
    return region(GANGWAY_CALL_SITE, location, device, teams, threads, id, *block);                \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(int, __tgt_target##form)(int64_t device, const void *id, MAPS) {              \
    return old_region(device, id, PLAIN_CLAUSES, no_teams, 0);                                     \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(int, __tgt_target##form##_mapper)                                             \
  (const SourceLocation *location, int64_t device, const void *id, MAPS, EXTRAS) {                 \
    return old_region(device, id, FULL_CLAUSES, no_teams, 0);                                      \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(int, __tgt_target_teams##form)                                                \
  (int64_t device, const void *id, MAPS, int32_t teams, int32_t threads) {                         \
    return old_region(device, id, PLAIN_CLAUSES, teams, threads);                                  \
  }                                                                                                \
  GANGWAY_LLVM_ENTRY(int, __tgt_target_teams##form##_mapper)                                       \
  (const SourceLocation *location, int64_t device, const void *id, MAPS, EXTRAS, int32_t teams,    \
   int32_t threads) {                                                                              \
    return old_region(device, id, FULL_CLAUSES, teams, threads);                                   \
  }

CONSTRUCTS()
CONSTRUCTS(_nowait)

GANGWAY_LLVM_ENTRY(void, __kmpc_push_target_tripcount)(int64_t, std::uint64_t trip_count) {
  next_trip_count = trip_count;
}

GANGWAY_LLVM_ENTRY(void, __kmpc_push_target_tripcount_mapper)
(const SourceLocation *, int64_t, std::uint64_t trip_count) { next_trip_count = trip_count; }

GANGWAY_LLVM_ENTRY(int64_t, __tgt_mapper_num_components)(void *handle) {
  return count_components(handle);
}

GANGWAY_LLVM_ENTRY(void, __tgt_push_mapper_component)
(void *handle, void *base, void *begin, std::size_t size, std::uint64_t type, const char *name) {
  guarded([&] {
    push_component(handle, {host_address(base), host_address(begin), size, {type}, name});
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_register_lib)(const void *descriptor) {
  guarded([&] {
    register_library(descriptor);
    // Tools count on hearing of the devices before `main`. The executable registers last.
    if (image::is_in_executable(descriptor) && ompt::is_installed())
      for (int number = 0; number < device_count(); ++number)
        find_target(number, Purpose::query);
  });
}

GANGWAY_LLVM_ENTRY(void, __tgt_unregister_lib)(const void *descriptor) {
  guarded([&] { unregister_library(descriptor); });
}

GANGWAY_LLVM_ENTRY(void, __tgt_register_requires)(int64_t flags) {
  guarded([&] { register_requirements(flags); });
}

GANGWAY_LLVM_ENTRY(void, __tgt_init_all_rtls)() {
  guarded([] {
    for (int device = 0; device < device_count(); ++device)
      find_target(device, Purpose::query);
  });
}

// The runtime starts when it is first needed, and lasts as long as the process.
GANGWAY_LLVM_ENTRY(void, __tgt_rtl_init)() {}
GANGWAY_LLVM_ENTRY(void, __tgt_rtl_deinit)() {}

GANGWAY_LLVM_ENTRY(void, __tgt_target_nowait_query)(void **handle) {
  if (handle != nullptr)
    poll_nowait_region(*handle);
}
// No `interop` construct leaves work behind.
GANGWAY_LLVM_ENTRY(void, __tgt_target_sync)(const SourceLocation *, int, void *, void *) {}

GANGWAY_LLVM_ENTRY(void, __tgt_set_info_flag)(std::uint32_t flags) {
  guarded([&] { info_flags() = flags; });
}

} // namespace gangway::llvm
