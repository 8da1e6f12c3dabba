"""The value of each keyword that a selector may name."""

import functools
import os
from pathlib import Path

from columns import Column

TOOLKIT = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
CUDA_HEADERS = TOOLKIT / "include"
CUDA_STUBS = TOOLKIT / "lib64/stubs"

TRUE = [
    *("native", "lp64", "int128", "__float128", "large_long_double", "size32plus", "bitint"),
    *("tls", "tls_runtime", "sync_int_long", "fd_truncate", "weak_undefined", "fpic", "shared"),
    *("lto", "vect_simd_clones", "sse2_runtime", "init_priority", "exceptions"),
    *("fortran_integer_16", "fortran_real_10", "fortran_real_16", "nonstandard_math_functions"),
    *("offloading_enabled", "offload_target_any", "offload_device", "offload_device_nonshared_as"),
]
FALSE = [
    *("ia32", "ilp32", "aarch64_tiny", "run_expensive_tests"),
    *("offload_device_shared_as", "openacc_host_selected", "offload_device_any_intel_mic"),
    # The vendors' libraries bring machine code, or need more of the driver than its public calls.
    *("openacc_cublas", "openacc_libcublas", "openacc_cudart", "openacc_libcudart"),
    *("gomp_hip_header_amd", "gomp_hip_header_nvidia"),
    *("gomp_hipfort_module", "gomp_libamdhip64", "gomp_libhipblas"),
]


@functools.cache
def processor_features() -> list[str]:
    return Path("/proc/cpuinfo").read_text().partition("flags")[2].partition("\n")[0].split()


def keywords_for(column: Column, driver: str, level: str) -> dict[str, bool]:
    is_nvidia, is_amd = column.vendor == "cuda", column.vendor == "hsa"
    has_toolkit = (CUDA_HEADERS / "cuda.h").exists() and (CUDA_STUBS / "libcuda.so").exists()
    standard = 0 if driver != "g++" else 20 if column.compiler.version >= 16 else 17
    return {
        **dict.fromkeys(TRUE, True),
        **dict.fromkeys(FALSE, False),
        **{f"c++{year}": standard >= year for year in (11, 14, 17, 20, 23, 26)},
        **{f"{name}_runtime": name in processor_features() for name in ("avx", "avx2", "avx512f")},
        "c": driver == "gcc",
        "c++": driver == "g++",
        "__OPTIMIZE__": level != "-O0",
        "offload_target_nvptx": is_nvidia,
        "offload_device_nvptx": is_nvidia,
        "openacc_nvidia_accel_present": is_nvidia,
        "openacc_nvidia_accel_selected": is_nvidia,
        "offload_target_amdgcn": is_amd,
        "offload_target_amdgcn_with_xnack": is_amd,
        "offload_device_gcn": is_amd,
        "openacc_radeon_accel_present": is_amd,
        "openacc_radeon_accel_selected": is_amd,
        "openacc_cuda": is_nvidia and has_toolkit,
        "openacc_libcuda": is_nvidia and has_toolkit,
        # A test that requires shared memory gets a device that has it.
        "omp_usm": True,
        "omp_managedmem": True,
    }
