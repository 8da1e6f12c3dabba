"""Fails each driver call of a program in turn, and checks that every run ends well.

usage: sweep.py sample|whole cuda|hsa PROGRAM:CASE[:DEVICES]...

The environment must select Gangway and the software driver. Each PROGRAM reports with answer.h.
A case for one device runs with and without --plain, and one for several only without.
"""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# One code from each row of the policy's table that has codes of that vendor.
CUDA_CODES = {
    700: "a kernel failed",
    600: "not an error",
    4: "the process is exiting",
    709: "the process is exiting, at close",
    3: "a forked child",
    100: "no GPU, or one that the driver does not show",
    34: "the link stub",
    800: "no access",
    802: "not ready yet",
    803: "broken installation",
    46: "taken, full or sick",
    1: "a call that can't fail",
    209: "code for another GPU",
    221: "no compiler",
    2: "out of memory",
    701: "launch too large",
    400: "anything else; an optimisation failed",
    12345: "an unknown number",
}
HSA_CODES = {
    0x1: "not an error",
    0x1008: "no GPU; taken or full; out of memory",
    0x1000: "broken installation",
    0x100B: "a forked child",
    0x1001: "a call that can't fail",
    0x100D: "code for another GPU",
    0x1003: "an allocation that can never succeed",
    0x1016: "a kernel trapped",
    0x2B: "a kernel touched a bad address",
    0x1026: "anything else; the GPU was reset",
    0x7777: "an unknown number",
}
CODES = {"cuda": CUDA_CODES, "hsa": HSA_CODES}
MEAN_ABSENT = {4, 100, 0x1008}
# These return no status.
INFALLIBLE = re.compile(
    "waits|kernels_at_once|bytes_.*|host_pins|"
    "hsa_signal_(load|wait|store|silent)_.*|hsa_queue_.*_index_.*"
    "|warp_instructions|memory_sectors|device_mallocs|system_fences"
)
SAMPLE_SIZE = 300
SAMPLE_SEED = 1
HANG_SECONDS = 60
# 134 is a shell's status for a program that aborts, as Clang's do.
FATAL_STATUS = -signal.SIGABRT if os.environ.get("FATAL_STATUS") == "134" else 1
GOOD_ENDS = ["device", "host", "both", "fewer devices", "fatal", "not reached"]


@dataclass(frozen=True)
class Workload:
    program: str
    case: str
    devices: int
    plain: bool


def workloads_in(word: str) -> list[Workload]:
    program, case, *count = word.split(":")
    devices = int(count[0]) if count else 1
    modes = [False, True] if devices == 1 else [False]
    return [Workload(program, case, devices, plain) for plain in modes]


@dataclass(frozen=True)
class Fault:
    call: str
    code: int
    occurrence: int

    def __str__(self) -> str:
        return f"{self.call}:{self.code}:{self.occurrence}"

    def descriptions(self) -> list[str]:
        """A report must have one of these."""
        # A copy's signal and the event of a reset carry no code.
        if self.call == "hsa_queued_copy":
            return ["ended with a negative signal"]
        if (self.call, self.code) == ("hsa_queued_kernel", 0x1026):
            return ["the GPU was reset"]
        number = hex(self.code) if self.call.startswith("hsa") else str(self.code)
        return [f"({number})", f" {number}, a code that"]


@dataclass(frozen=True)
class Run:
    status: int | None  # None after a hang
    output: str
    messages: str
    calls: dict[str, int]


def run(workload: Workload, fault: Fault | None) -> Run:
    with tempfile.NamedTemporaryFile(dir=".") as counts:
        settings = {
            "GANGWAY_SIM_CALL_COUNTS": counts.name,
            "GANGWAY_SIM_FAULT": str(fault or ""),
            "GANGWAY_SIM_DEVICES": str(workload.devices),
            "GANGWAY_PLAIN": str(int(workload.plain)),
        }
        try:
            ended = subprocess.run(
                [workload.program, workload.case],
                env=os.environ | settings,
                capture_output=True,
                text=True,
                timeout=HANG_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as hang:
            return Run(None, "", (hang.stderr or b"").decode(), {})
        lines = (line.split() for line in Path(counts.name).read_text().splitlines())
        calls = {name: int(count) for name, count in lines if not INFALLIBLE.fullmatch(name)}
    return Run(ended.returncode, ended.stdout, ended.stderr, calls)


def classify(ended: Run, workload: Workload, fault: Fault) -> str:
    """One of GOOD_ENDS, or else what is wrong."""
    warnings = ended.messages.count("gangway: warning: ")
    errors = ended.messages.count("gangway: error: ")
    names_code = any(words in ended.messages for words in fault.descriptions())
    if ended.status is None:
        return "a hang"
    if "wrong answer" in ended.output:
        return "a wrong answer"
    if ended.status == FATAL_STATUS:
        return "fatal" if errors == 1 and names_code else "not one report that names the code"
    if ended.status != 0 or errors != 0:
        return f"status {ended.status} with {errors} errors"
    if workload.devices > 1 and warnings == 1 and names_code:
        if ended.output == "right answer: both\n":
            return "both"
        if ended.output == "right answer: device\n" and "warning: leaving out" in ended.messages:
            return "fewer devices"
    if ended.output == "right answer: both\n":
        return "a run partly on the host without one warning that names the code"
    if ended.output == "right answer: device\n":
        if ended.messages:
            return "a message from a run that stayed on the device"
        # Threads make a different number of calls from run to run.
        return "device" if ended.calls.get(fault.call, 0) >= fault.occurrence else "not reached"
    if ended.output == "right answer: host\n":
        told = warnings == 1 and names_code or warnings == 0 and fault.code in MEAN_ABSENT
        return "host" if told else "a run on the host without one warning that names the code"
    return "no answer"


def faults_for(workload: Workload, vendor: str) -> list[Fault]:
    clean = run(workload, None)
    if (clean.status, clean.output, clean.messages) != (0, "right answer: device\n", ""):
        sys.exit(f"{workload} fails without a fault: {clean}")
    return [
        Fault(call, code, occurrence)
        for call, count in sorted(clean.calls.items())
        for occurrence in sorted({1, (count + 1) // 2, count})
        for code in CODES[vendor]
    ]


def main() -> int:
    extent, vendor, *words = sys.argv[1:]
    workloads = [workload for word in words for workload in workloads_in(word)]
    trials = [(each, fault) for each in workloads for fault in faults_for(each, vendor)]
    if extent == "sample":
        trials = random.Random(SAMPLE_SEED).sample(trials, SAMPLE_SIZE)

    def try_one(trial: tuple[Workload, Fault]) -> str:
        workload, fault = trial
        ended = run(workload, fault)
        end = classify(ended, workload, fault)
        if end not in GOOD_ENDS:
            options = f"{'--plain ' * workload.plain}--devices {workload.devices} --fault {fault}"
            command = f"{options} -- {workload.program} {workload.case}"
            print(f"{end}: {command}\n{ended.messages}", flush=True)
        return end

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        ends = Counter(pool.map(try_one, trials))
    calls = {fault.call for _, fault in trials}
    print(f"{len(trials)} runs over {len(calls)} calls: {dict(ends.most_common())}")
    # A sweep in which one of the three ends never occurs has not injected what it meant to.
    return 0 if {"device", "host", "fatal"} <= set(ends) <= set(GOOD_ENDS) else 1


if __name__ == "__main__":
    sys.exit(main())
