// The tables' own consistency, the look-ups, and the causes that the policy relies on.
#include "plugin/status/codes.hpp"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <string>

namespace gangway {
namespace {

std::string name_of(const Code *code) { return code ? code->name : "nothing"; }

TEST(Codes, AreInOrderAndFoundByNumberAndByName) {
  for (const Vendor vendor : all_vendors) {
    ASSERT_FALSE(codes(vendor).empty()) << vendor_name(vendor);
    std::int64_t previous = -1;
    for (const Code &code : codes(vendor)) {
      EXPECT_GT(code.number, previous) << code.name;
      previous = code.number;
      EXPECT_EQ(find_code(vendor, code.number), &code) << code.name;
      EXPECT_EQ(find_code(vendor, code.name), &code) << code.name;
    }
  }
}

TEST(Codes, AreFoundWithoutTheirPrefix) {
  for (const Vendor vendor : all_vendors)
    for (const Code &code : codes(vendor))
      for (const std::string_view prefix :
           {"CUDA_", "CUDA_ERROR_", "HSA_STATUS_", "HSA_STATUS_ERROR_", "HSA_EXT_STATUS_ERROR_",
            "NVRTC_", "NVRTC_ERROR_", "nccl"}) {
        const std::string_view name = code.name;
        if (!name.starts_with(prefix))
          continue;
        EXPECT_EQ(name_of(find_code(vendor, name.substr(prefix.size()))), name);
      }
}

TEST(Codes, HaveClausesThatFitIntoAMessage) {
  const auto is_clause = [](std::string_view text) {
    return !text.empty() && !text.ends_with('.') && !text.contains('\n');
  };
  for (const Vendor vendor : all_vendors) {
    std::set<std::string> meanings;
    for (const Code &code : codes(vendor)) {
      EXPECT_TRUE(is_clause(code.meaning)) << code.name;
      EXPECT_TRUE(meanings.insert(code.meaning).second) << code.name << " repeats a meaning";
      if (code.cause == Cause::success || code.cause == Cause::not_an_error)
        EXPECT_STREQ(code.cure, "") << code.name;
      else
        EXPECT_TRUE(is_clause(code.cure)) << code.name;
    }
  }
}

TEST(Codes, AreFoundAsPeopleWriteThem) {
  const struct {
    Vendor vendor;
    const char *written;
    const char *name;
  } cases[] = {
      {Vendor::cuda, "cuda_error_no_device", "CUDA_ERROR_NO_DEVICE"},
      {Vendor::cuda, " No Device\r\n", "CUDA_ERROR_NO_DEVICE"},
      {Vendor::cuda, "cudaErrorNoDevice", "CUDA_ERROR_NO_DEVICE"},
      {Vendor::cuda, "ERROR_EXTERNAL_DEVICE", "CUDA_ERROR_EXTERNAL_DEVICE"},
      {Vendor::cuda, "not_mapped", "CUDA_ERROR_NOT_MAPPED"},
      {Vendor::hsa, "OutOfResources", "HSA_STATUS_ERROR_OUT_OF_RESOURCES"},
      {Vendor::hsa, "InvalidISA", "HSA_STATUS_ERROR_INVALID_ISA"},
      {Vendor::hsa, "InvalidISAName", "HSA_STATUS_ERROR_INVALID_ISA_NAME"},
      {Vendor::hsa, "RefCountOverflow", "HSA_STATUS_ERROR_REFCOUNT_OVERFLOW"},
      {Vendor::hsa, "InfoBreak", "HSA_STATUS_INFO_BREAK"},
      {Vendor::hsa, "CannotUseProducers", "HSA_EXT_STATUS_ERROR_CANNOT_USE_PRODUCERS"},
      {Vendor::hsa, "error", "HSA_STATUS_ERROR"},
      {Vendor::nvrtc, "InternalError", "NVRTC_ERROR_INTERNAL_ERROR"},
      {Vendor::nvrtc, "jcuda_internal_error", "JCUDA_INTERNAL_ERROR"},
      {Vendor::nccl, "NCCL_REMOTE_ERROR", "ncclRemoteError"},
      {Vendor::nccl, "ncclNumResults", "nothing"},
      {Vendor::cuda, "DEVICE", "nothing"},
      {Vendor::cuda, "CUDA_ERROR_", "nothing"},
      {Vendor::cuda, "NO_DEVICES", "nothing"},
      {Vendor::cuda, "HSA_STATUS_ERROR_NOT_INITIALIZED", "nothing"},
      {Vendor::hsa, "", "nothing"},
      {Vendor::hsa, "_", "nothing"},
  };
  for (const auto &[vendor, written, name] : cases)
    EXPECT_EQ(name_of(find_code(vendor, written)), name) << written;
}

// The codes that Debian 12's headers can't vouch for, and numbers that are no code.
TEST(Codes, AreFoundByNumber) {
  const struct {
    Vendor vendor;
    std::int64_t number;
    const char *name;
  } cases[] = {
      {Vendor::hsa, 45, "HSA_STATUS_ERROR_OUT_OF_REGISTERS"},
      {Vendor::hsa, 46, "HSA_STATUS_ERROR_RESOURCE_BUSY"},
      {Vendor::hsa, 0x2007, "HSA_EXT_STATUS_ERROR_INVALID_CODE_OBJECT_WRITER"},
      {Vendor::hsa, 0x4000, "HSA_EXT_STATUS_ERROR_INVALID_SESSION_STATE"},
      {Vendor::hsa, 0x4001, "HSA_EXT_STATUS_ERROR_INVALID_SAMPLING_CONTEXT"},
      {Vendor::hsa, 0x4002, "HSA_EXT_STATUS_ERROR_CANNOT_STOP_SESSION"},
      {Vendor::hsa, 0x5000, "HSA_EXT_STATUS_ERROR_EVENTS_NOT_INITIALIZED"},
      {Vendor::hsa, 0x5001, "HSA_EXT_STATUS_ERROR_ALREADY_INITIALIZED"},
      {Vendor::hsa, 0x5002, "HSA_EXT_STATUS_ERROR_OUT_OF_EVENTS"},
      {Vendor::hsa, 0x5003, "HSA_EXT_STATUS_ERROR_EVENT_NOT_REGISTERED"},
      {Vendor::hsa, 0x5004, "HSA_EXT_STATUS_ERROR_CANNOT_USE_PRODUCERS"},
      {Vendor::nvrtc, 0x80000001, "JCUDA_INTERNAL_ERROR"},
      {Vendor::nvrtc, -2147483647, "JCUDA_INTERNAL_ERROR"},
      {Vendor::nccl, 8, "ncclTimeout"},
      {Vendor::nccl, 9, "nothing"},
      {Vendor::hsa, 0x101A, "nothing"},
      {Vendor::cuda, -1, "nothing"},
      {Vendor::cuda, 1000, "nothing"},
      {Vendor::cuda, 0x100000000 + 700, "nothing"},
      {Vendor::cuda, 700 - 0x100000000, "nothing"},
  };
  for (const auto &[vendor, number, name] : cases)
    EXPECT_EQ(name_of(find_code(vendor, number)), name) << number;
}

/// Checks the cause of every code of a vendor: those that are not named must be `other`.
void expect_causes(Vendor vendor, const std::map<Cause, std::set<std::string_view>> &named) {
  std::map<const Code *, Cause> expected;
  for (const auto &[cause, names] : named)
    for (const std::string_view name : names) {
      const Code *code = find_code(vendor, name);
      ASSERT_NE(code, nullptr) << name;
      expected[code] = cause;
    }
  for (const Code &code : codes(vendor))
    EXPECT_EQ(code.cause, expected.contains(&code) ? expected[&code] : Cause::other) << code.name;
}

TEST(Causes, OfCuda) {
  expect_causes(
      Vendor::cuda,
      {{Cause::success, {"SUCCESS"}},
       {Cause::not_an_error,
        {"NOT_READY", "PEER_ACCESS_ALREADY_ENABLED", "HOST_MEMORY_ALREADY_REGISTERED"}},
       {Cause::kernel_fault,
        {"ILLEGAL_ADDRESS", "MISALIGNED_ADDRESS", "ILLEGAL_INSTRUCTION", "HARDWARE_STACK_ERROR",
         "INVALID_PC", "INVALID_ADDRESS_SPACE", "ASSERT", "LAUNCH_FAILED", "LAUNCH_TIMEOUT",
         "CONTAINED", "TENSOR_MEMORY_LEAK", "MPS_CLIENT_TERMINATED", "EXTERNAL_DEVICE",
         "ECC_UNCORRECTABLE", "NVLINK_UNCORRECTABLE"}},
       {Cause::exiting, {"DEINITIALIZED"}},
       {Cause::context_destroyed, {"CONTEXT_IS_DESTROYED"}},
       {Cause::not_initialized, {"NOT_INITIALIZED"}},
       {Cause::no_device, {"NO_DEVICE"}},
       {Cause::stub_library, {"STUB_LIBRARY"}},
       {Cause::no_access, {"NOT_PERMITTED", "OPERATING_SYSTEM", "DEVICE_NOT_LICENSED"}},
       {Cause::not_ready, {"SYSTEM_NOT_READY", "MPS_SERVER_NOT_READY"}},
       {Cause::broken_installation,
        {"SYSTEM_DRIVER_MISMATCH", "COMPAT_NOT_SUPPORTED_ON_DEVICE", "CALL_REQUIRES_NEWER_DRIVER",
         "INVALID_DEVICE", "NOT_SUPPORTED", "MPS_CONNECTION_FAILED", "MPS_RPC_FAILURE",
         "MPS_MAX_CLIENTS_REACHED", "MPS_MAX_CONNECTIONS_REACHED", "UNKNOWN"}},
       {Cause::unavailable, {"DEVICE_UNAVAILABLE"}},
       {Cause::out_of_memory, {"OUT_OF_MEMORY"}},
       {Cause::defect, {"INVALID_VALUE", "INVALID_CONTEXT"}},
       {Cause::wrong_image,
        {"NO_BINARY_FOR_GPU", "UNSUPPORTED_PTX_VERSION", "INVALID_PTX", "INVALID_IMAGE",
         "INVALID_SOURCE", "SHARED_OBJECT_SYMBOL_NOT_FOUND", "SHARED_OBJECT_INIT_FAILED"}},
       {Cause::no_compiler, {"JIT_COMPILER_NOT_FOUND", "JIT_COMPILATION_DISABLED"}},
       {Cause::launch_too_large, {"LAUNCH_OUT_OF_RESOURCES"}}});
}

TEST(Causes, OfHsa) {
  expect_causes(Vendor::hsa, {{Cause::success, {"SUCCESS"}},
                              {Cause::not_an_error, {"INFO_BREAK", "CU_MASK_REDUCED"}},
                              {Cause::kernel_fault,
                               {"MEMORY_APERTURE_VIOLATION", "ILLEGAL_INSTRUCTION", "MEMORY_FAULT",
                                "EXCEPTION", "FATAL"}},
                              {Cause::not_initialized, {"NOT_INITIALIZED"}},
                              {Cause::broken_installation, {"HSA_STATUS_ERROR"}},
                              {Cause::out_of_memory, {"OUT_OF_RESOURCES"}},
                              {Cause::too_large, {"INVALID_ALLOCATION"}},
                              {Cause::defect, {"INVALID_ARGUMENT", "INVALID_AGENT"}},
                              {Cause::wrong_image,
                               {"INCOMPATIBLE_ARGUMENTS", "INVALID_ISA", "INVALID_ISA_NAME",
                                "INVALID_CODE_OBJECT", "VARIABLE_UNDEFINED"}}});
}

TEST(Causes, OfTheLibrariesThatUsersCall) {
  expect_causes(Vendor::nvrtc, {{Cause::success, {"SUCCESS"}},
                                {Cause::compilation, {"COMPILATION", "INVALID_OPTION"}}});
  expect_causes(Vendor::nccl,
                {{Cause::success, {"Success"}}, {Cause::in_progress, {"InProgress"}}});
}

} // namespace
} // namespace gangway
