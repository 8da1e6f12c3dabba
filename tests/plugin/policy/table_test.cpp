// Each row of the policy's table, written with the vendors' names and not with our causes, so that
// a code that is filed under the wrong cause shows too.
#include "plugin/policy/policy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

namespace gangway {
namespace {

using enum Step;
using enum Verdict;
using Condition = bool (*)(const ErrorContext &);

struct Row {
  const char *situation;
  std::vector<Step> steps;
  std::string_view cuda; ///< names between blanks, or `*`
  std::string_view hsa;
  Verdict verdict;
  Condition holds = [](const ErrorContext &) { return true; };
};

const std::vector<Row> &table() {
  static const std::vector any{start, count,  open, load,  allocate,
                               copy,  launch, wait, event, close};
  constexpr std::string_view lost =
      "ILLEGAL_ADDRESS MISALIGNED_ADDRESS ILLEGAL_INSTRUCTION HARDWARE_STACK_ERROR INVALID_PC "
      "INVALID_ADDRESS_SPACE ASSERT LAUNCH_FAILED LAUNCH_TIMEOUT CONTAINED TENSOR_MEMORY_LEAK "
      "MPS_CLIENT_TERMINATED EXTERNAL_DEVICE ECC_UNCORRECTABLE NVLINK_UNCORRECTABLE";
  // clang-format off
  static const std::vector<Row> rows{
      {"a kernel failed", {load, allocate, copy, launch, wait, event, close}, lost,
       "EXCEPTION MEMORY_APERTURE_VIOLATION ILLEGAL_INSTRUCTION MEMORY_FAULT FATAL", fatal},
      {"a kernel failed, says a callback", {event}, "", "*", fatal},
      {"not an error", any, "NOT_READY PEER_ACCESS_ALREADY_ENABLED HOST_MEMORY_ALREADY_REGISTERED",
       "INFO_BREAK CU_MASK_REDUCED", proceed, [](auto &at) { return at.answer_expected; }},
      {"an optimisation failed", any, "*", "*", proceed, [](auto &at) { return at.optional; }},
      {"exiting", {start, count}, "DEINITIALIZED", "", absent},
      {"exiting, at close", {close}, "DEINITIALIZED CONTEXT_IS_DESTROYED", "", proceed},
      {"exit has begun", {start, count}, "", "*", absent, [](auto &at) { return at.exiting; }},
      {"exit has begun, at close", {close}, "", "*", proceed, [](auto &at) { return at.exiting; }},
      {"a forked child", {start, count, open, load}, "NOT_INITIALIZED", "*", fallback,
       [](auto &at) { return at.forked; }},
      {"a forked child, too late", any, "NOT_INITIALIZED", "*", fatal,
       [](auto &at) { return at.forked; }},
      {"a GPU that the driver does not show", {start, count}, "NO_DEVICE", "OUT_OF_RESOURCES",
       fallback, [](auto &at) { return at.gpu_in_machine; }},
      {"no GPU", {start, count}, "NO_DEVICE", "OUT_OF_RESOURCES", absent},
      {"the link stub", {start}, "STUB_LIBRARY", "", fallback},
      {"no access", {start, count, open}, "NOT_PERMITTED OPERATING_SYSTEM DEVICE_NOT_LICENSED", "",
       fallback},
      {"not ready yet", {start, open}, "SYSTEM_NOT_READY MPS_SERVER_NOT_READY", "", retry,
       [](auto &at) { return !at.retried; }},
      {"still not ready", {start, open}, "SYSTEM_NOT_READY MPS_SERVER_NOT_READY", "", fallback},
      {"broken installation", {start, count, open},
       "SYSTEM_DRIVER_MISMATCH COMPAT_NOT_SUPPORTED_ON_DEVICE CALL_REQUIRES_NEWER_DRIVER "
       "NOT_INITIALIZED INVALID_DEVICE NOT_SUPPORTED MPS_CONNECTION_FAILED MPS_RPC_FAILURE "
       "MPS_MAX_CLIENTS_REACHED MPS_MAX_CONNECTIONS_REACHED UNKNOWN",
       "HSA_STATUS_ERROR NOT_INITIALIZED", fallback},
      {"taken, full or sick", {open}, "DEVICE_UNAVAILABLE OUT_OF_MEMORY ECC_UNCORRECTABLE",
       "OUT_OF_RESOURCES", fallback},
      {"a call that can't fail", {count}, "INVALID_VALUE INVALID_CONTEXT",
       "INVALID_ARGUMENT INVALID_AGENT", fatal},
      {"code for another GPU", {load},
       "NO_BINARY_FOR_GPU UNSUPPORTED_PTX_VERSION INVALID_PTX INVALID_IMAGE INVALID_SOURCE "
       "SHARED_OBJECT_SYMBOL_NOT_FOUND SHARED_OBJECT_INIT_FAILED",
       "INCOMPATIBLE_ARGUMENTS INVALID_ISA INVALID_ISA_NAME INVALID_CODE_OBJECT VARIABLE_UNDEFINED",
       fallback},
      {"no compiler", {load}, "JIT_COMPILER_NOT_FOUND JIT_COMPILATION_DISABLED", "", fallback},
      {"out of memory", {load, allocate}, "OUT_OF_MEMORY", "OUT_OF_RESOURCES", retry,
       [](auto &at) { return !at.retried; }},
      {"still out of memory, at load", {load}, "OUT_OF_MEMORY",
       "OUT_OF_RESOURCES INVALID_ALLOCATION", fallback},
      {"still out of memory", {allocate}, "OUT_OF_MEMORY", "OUT_OF_RESOURCES INVALID_ALLOCATION",
       fatal},
      {"launch too large", {launch}, "LAUNCH_OUT_OF_RESOURCES OUT_OF_MEMORY", "OUT_OF_RESOURCES",
       retry, [](auto &at) { return at.can_shrink; }},
      {"anything else, early", {start, open}, "*", "*", fallback},
      {"anything else", any, "*", "*", fatal}};
  // clang-format on
  return rows;
}

/// Null if the row has every code.
std::optional<std::vector<std::int64_t>> numbers_in(const Row &row, Vendor vendor) {
  const std::string_view names = vendor == Vendor::cuda ? row.cuda : row.hsa;
  if (names == "*")
    return std::nullopt;
  std::vector<std::int64_t> numbers;
  for (const std::string_view name : formats::split(names, ' ')) {
    if (const Code *code = find_code(vendor, name))
      numbers.push_back(code->number);
    else
      ADD_FAILURE() << vendor_name(vendor) << " has no code " << name;
  }
  return numbers;
}

ErrorContext context(Step step, unsigned bits) {
  const auto bit = [&](int index) { return (bits >> index & 1) != 0; };
  return {step, bit(0), bit(1), bit(2), bit(3), bit(4), bit(5), bit(6), bit(7)};
}

Verdict under_rule_one(Verdict verdict, const ErrorContext &at) {
  return (verdict == absent || verdict == fallback) && !at.host_can_take_over ? fatal : verdict;
}

/// Counts in `uses` how often each row decides.
void check_code(Vendor vendor, std::int64_t number, std::vector<int> &uses) {
  const Failure failure = Failure::from_code(vendor, number, "a call");
  std::vector<const Row *> with_code;
  for (const Row &row : table())
    if (const auto numbers = numbers_in(row, vendor);
        !numbers || std::ranges::count(*numbers, number) != 0)
      with_code.push_back(&row);
  for (const Step step : table().back().steps) {
    std::vector<const Row *> rows = with_code;
    std::erase_if(rows, [&](const Row *row) { return std::ranges::count(row->steps, step) == 0; });
    for (unsigned bits = 0; bits < 256; ++bits) {
      const ErrorContext at = context(step, bits);
      const Row *const *row = rows.data();
      while (!(*row)->holds(at))
        ++row;
      ++uses[*row - table().data()];
      if (const Verdict verdict = decide(failure, at);
          verdict != under_rule_one((*row)->verdict, at))
        FAIL() << vendor_name(vendor) << " " << number << " at " << step_names[int(step)]
               << " with context " << bits << " is " << verdict_names[int(verdict)]
               << ", against the row '" << (*row)->situation << "'";
    }
  }
}

TEST(PolicyTable, TheFirstRowThatFitsDecides) {
  std::vector<int> uses(table().size());
  for (const Vendor vendor : {Vendor::cuda, Vendor::hsa}) {
    for (const Code &code : codes(vendor))
      if (code.number != 0)
        check_code(vendor, code.number, uses);
    for (const std::int64_t unknown : {-1, 9, 12345, 0x7fffffff})
      check_code(vendor, unknown, uses);
  }
  for (std::size_t index = 0; index < uses.size(); ++index)
    EXPECT_GT(uses[index], 0) << table()[index].situation;
}

TEST(PolicyTable, SuccessProceedsEverywhere) {
  for (const Vendor vendor : all_vendors)
    for (const Step step : table().back().steps)
      EXPECT_EQ(decide(Failure::from_code(vendor, 0, "a call"), {.step = step}), proceed);
}

TEST(PolicyTable, WhatGangwayFindsItselfHasItsRow) {
  const auto verdict = [](Cause cause, ErrorContext at) {
    return decide(Failure::found(cause, "a finding", "a cure"), at);
  };
  // No library, or a count of 0.
  for (const Step step : {start, count}) {
    EXPECT_EQ(verdict(Cause::no_device, {.step = step}), absent);
    EXPECT_EQ(verdict(Cause::no_device, {.step = step, .gpu_in_machine = true}), fallback);
  }
  EXPECT_EQ(verdict(Cause::broken_installation, {.step = start}), fallback);
  EXPECT_EQ(verdict(Cause::unavailable, {.step = count}), fallback);
  EXPECT_EQ(verdict(Cause::wrong_image, {.step = count}), fallback);
  EXPECT_EQ(verdict(Cause::unmet_requirement, {.step = count}), unmet);
  EXPECT_EQ(verdict(Cause::unmet_requirement, {.step = load}), fallback);
  EXPECT_EQ(verdict(Cause::unmet_requirement, {.step = load, .host_can_take_over = false}), fatal);
}

TEST(Table, WithoutHostVersionsAFailedLoadFallsBackOnlyOnAnOverride) {
  const Failure failure = Failure::from_code(Vendor::cuda, 209, "cuModuleLoadData");
  ErrorContext at{.step = Step::load, .host_versions_may_be_missing = true};
  const Overrides overrides = Overrides::parse("load:*=fallback").value();
  EXPECT_EQ(decide(failure, at), Verdict::fatal);
  EXPECT_EQ(decide(failure, at, overrides), Verdict::fallback);
  at.host_can_take_over = false;
  EXPECT_EQ(decide(failure, at, overrides), Verdict::fatal);
}

} // namespace
} // namespace gangway
