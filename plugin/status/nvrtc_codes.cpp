// Every value of nvrtcResult in CUDA 13.0.
#include "plugin/status/codes.hpp"

namespace gangway {
namespace {

constexpr Code table[] = {
    {0, "NVRTC_SUCCESS", Cause::success, "the call did what was asked", ""},
    {1, "NVRTC_ERROR_OUT_OF_MEMORY", Cause::other, "the run-time compiler ran out of host memory",
     "give the job more memory, or compile fewer programs at once"},
    {2, "NVRTC_ERROR_PROGRAM_CREATION_FAILURE", Cause::other,
     "the run-time compiler could not create a program",
     "check the source, headers and header names given to nvrtcCreateProgram"},
    {3, "NVRTC_ERROR_INVALID_INPUT", Cause::other,
     "an argument of the call is null or out of range",
     "check the pointers, and that each count fits its array"},
    {4, "NVRTC_ERROR_INVALID_PROGRAM", Cause::other, "the handle names no live program",
     "check that nvrtcCreateProgram succeeded, and that the program has not been destroyed"},
    {5, "NVRTC_ERROR_INVALID_OPTION", Cause::compilation, "the run-time compiler refused an option",
     "read nvrtcGetProgramLog; nvrtcGetSupportedArchs lists the architectures that this version "
     "takes"},
    {6, "NVRTC_ERROR_COMPILATION", Cause::compilation, "the source has errors",
     "read the compiler's messages with nvrtcGetProgramLog"},
    {7, "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", Cause::other,
     "the run-time compiler could not use its built-in library",
     "put the libnvrtc-builtins.so of the same toolkit on the library path"},
    {8, "NVRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION", Cause::other,
     "a name expression was added to a program that is already compiled",
     "call nvrtcAddNameExpression before nvrtcCompileProgram"},
    {9, "NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION", Cause::other,
     "a mangled name was asked of a program that is not compiled yet",
     "call nvrtcGetLoweredName after nvrtcCompileProgram has succeeded"},
    {10, "NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID", Cause::other,
     "the program has no such name expression",
     "pass exactly the string that nvrtcAddNameExpression was given"},
    {11, "NVRTC_ERROR_INTERNAL_ERROR", Cause::other, "the run-time compiler itself failed",
     "try a newer toolkit, and send NVIDIA the source if it fails there too"},
    {12, "NVRTC_ERROR_TIME_FILE_WRITE_FAILED", Cause::other,
     "the file of compile times could not be written", "give `--time` a path that can be written"},
    {13, "NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED", Cause::other,
     "the compilation did not try to make a precompiled header",
     "pass `--create-pch` if one is needed; with `--pch` the compiler may decide against it"},
    {14, "NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED", Cause::other,
     "a precompiled header did not fit the memory set aside for it",
     "pass nvrtcGetPCHHeapSizeRequired's answer to nvrtcSetPCHHeapSize, and compile a new program"},
    {15, "NVRTC_ERROR_PCH_CREATE", Cause::other, "a precompiled header could not be made",
     "read nvrtcGetProgramLog, and check that the header's folder can be written"},
    {16, "NVRTC_ERROR_CANCELLED", Cause::other,
     "the program's own callback stopped the compilation",
     "if that was not meant, check what the function given to nvrtcSetFlowCallback returns"},
    {17, "NVRTC_ERROR_TIME_TRACE_FILE_WRITE_FAILED", Cause::other,
     "the compilation's time trace could not be written",
     "give `--fdevice-time-trace` a path that can be written"},
    // Not NVIDIA's: JCuda's Java bindings return it from their NVRTC calls.
    {0x80000001, "JCUDA_INTERNAL_ERROR", Cause::other,
     "JCuda failed while passing the call between Java and the native library",
     "look for a Java exception, and use the JCuda release that goes with the toolkit"},
};

} // namespace

std::span<const Code> nvrtc_codes() { return table; }

} // namespace gangway
