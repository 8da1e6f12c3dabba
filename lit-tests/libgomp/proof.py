"""Tells from the software driver's counts whether a program used the device.

A plugin's start-up allocates, uploads and runs an image's constructors, and proves nothing.
"""

import enum
import re
import subprocess
from collections import Counter
from pathlib import Path

Counts = Counter[str]


class Use(enum.Enum):
    """A way to use a device, with the functions of libgomp that ask for it."""

    KERNELS = r"GOMP_target(_ext)?$|GOACC_parallel"
    DATA = (
        r"GOMP_target_|GOACC_(data_start|enter|exit|update|declare)|omp_target_(alloc|memcpy|memset)"
        r"|acc_(malloc|memcpy|p?copyin|p?create|present_or)"
    )
    QUERIES = r"GOACC_|acc_|GOMP_interop|omp_target_|omp_\w*(device|interop)"


# A plugin launches each of these at most once for each time that it loads the image.
START_UP_KERNELS = [
    b"_init_array.kd\0",
    b"_fini_array.kd\0",
    b".entry __do_global_ctors__entry",
    b".entry __do_global_dtors__entry",
]
DATA_COUNTS = re.compile(
    r"cuMem(Alloc|cpy)|hsa_(amd_)?memory_(pool_)?(allocate|copy|async_copy)|bytes_"
)


def use_by(program: Path) -> Use | None:
    """The most that the program can ask of a device."""
    command = ["nm", "--dynamic", "--undefined-only", "--format=just-symbols", str(program)]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    names = [symbol.partition("@")[0] for symbol in symbols]
    return next((use for use in Use if any(re.match(use.value, name) for name in names)), None)


def read_counts(file: Path) -> Counts:
    counts: Counts = Counter()
    for line in file.read_text().splitlines() if file.exists() else []:
        name, number = line.split()
        counts[name] += int(number)
    return counts


def ran_a_region(program: Path, counts: Counts) -> bool:
    contents = program.read_bytes()
    loads = counts["hsa_executable_freeze"] + counts["cuModuleLoadData"]
    for_start_up = loads * sum(name in contents for name in START_UP_KERNELS)
    return counts["cuLaunchKernel"] + counts["hsa_queued_kernel"] > for_start_up


def moved_data(counts: Counts, start_up: Counts) -> bool:
    return any(map(DATA_COUNTS.match, counts - start_up))
