// Every result of ncclResult_t. RCCL uses the same names and numbers.
#include "plugin/status/codes.hpp"

namespace gangway {
namespace {

constexpr Code table[] = {
    {0, "ncclSuccess", Cause::success, "the call did what was asked", ""},
    {1, "ncclUnhandledCudaError", Cause::other,
     "a CUDA call inside NCCL, or a HIP call inside RCCL, failed",
     "set NCCL_DEBUG=WARN to see the call, and check that every rank has a working GPU and driver"},
    {2, "ncclSystemError", Cause::other, "a system or network call inside the library failed",
     "set NCCL_DEBUG=WARN to see the call; check NCCL_SOCKET_IFNAME, the size of /dev/shm and "
     "`ulimit -l`"},
    {3, "ncclInternalError", Cause::other, "the library found its own state inconsistent",
     "check that all ranks use one version of it, and send its makers the output of "
     "NCCL_DEBUG=INFO"},
    {4, "ncclInvalidArgument", Cause::other, "an argument of the call is null or out of range",
     "set NCCL_DEBUG=WARN to see which; buffers need device addresses, as `use_device_addr` gives"},
    {5, "ncclInvalidUsage", Cause::other,
     "the calls break one of the library's rules, as two ranks on one GPU do",
     "set NCCL_DEBUG=WARN to see the rule, and give each rank its own GPU (`--bind`)"},
    {6, "ncclRemoteError", Cause::other, "another rank has exited, or the network to it has failed",
     "look for the first error in the other ranks' output"},
    {7, "ncclInProgress", Cause::in_progress, "the operation goes on in the background",
     "poll ncclCommGetAsyncError until it gives another result; never repeat the call"},
    // In NCCL 2.32. In 2.28, 8 is still ncclNumResults, a count that no call returns.
    {8, "ncclTimeout", Cause::other, "an operation gave up at its time limit",
     "look for a rank that is stuck, has exited, or makes its calls in another order"},
};

} // namespace

std::span<const Code> nccl_codes() { return table; }

} // namespace gangway
