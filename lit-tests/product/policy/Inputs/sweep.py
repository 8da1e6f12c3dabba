"""Fails each driver call of a program in turn, and checks that every run ends well.

usage: sweep.py sample|whole PROGRAM CASE...

The environment must select Gangway and the software driver. PROGRAM reports with answer.h.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# One code from each row of the policy's table that has CUDA codes.
CODES = {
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
MEAN_ABSENT = {4, 100}
SAMPLE_SIZE = 300
SAMPLE_SEED = 1
HANG_SECONDS = 60
GOOD_ENDS = ["device", "host", "fatal", "not reached"]


@dataclass(frozen=True)
class Workload:
    program: str
    case: str
    plain: bool


@dataclass(frozen=True)
class Fault:
    call: str
    code: int
    occurrence: int

    def __str__(self) -> str:
        return f"{self.call}:{self.code}:{self.occurrence}"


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
        calls = {name: int(count) for name, count in lines if name != "waits"}
    return Run(ended.returncode, ended.stdout, ended.stderr, calls)


def judge(ended: Run, fault: Fault) -> str:
    """One of GOOD_ENDS, or else what is wrong."""
    warnings = ended.messages.count("gangway: warning: ")
    errors = ended.messages.count("gangway: error: ")
    names_code = f"({fault.code})" in ended.messages or f"returned {fault.code}," in ended.messages
    if ended.status is None:
        return "a hang"
    if "wrong answer" in ended.output:
        return "a wrong answer"
    if ended.status == 1:
        return "fatal" if errors == 1 and names_code else "not one report that names the code"
    if ended.status != 0 or errors != 0:
        return f"status {ended.status} with {errors} errors"
    if ended.output == "right answer: device\n":
        if ended.messages:
            return "a message from a run that stayed on the device"
        # Threads make a different number of calls from run to run.
        return "device" if ended.calls.get(fault.call, 0) >= fault.occurrence else "not reached"
    if ended.output == "right answer: host\n":
        told = warnings == 1 and names_code or warnings == 0 and fault.code in MEAN_ABSENT
        return "host" if told else "a run on the host without one warning that names the code"
    return "no answer"


def faults_for(workload: Workload) -> list[Fault]:
    clean = run(workload, None)
    if (clean.status, clean.output, clean.messages) != (0, "right answer: device\n", ""):
        sys.exit(f"{workload} fails without a fault: {clean}")
    return [
        Fault(call, code, occurrence)
        for call, count in sorted(clean.calls.items())
        for occurrence in sorted({1, (count + 1) // 2, count})
        for code in CODES
    ]


def main() -> int:
    extent, program, *cases = sys.argv[1:]
    workloads = [Workload(program, case, plain) for case in cases for plain in (False, True)]
    trials = [(workload, fault) for workload in workloads for fault in faults_for(workload)]
    if extent == "sample":
        trials = random.Random(SAMPLE_SEED).sample(trials, SAMPLE_SIZE)

    def try_one(trial: tuple[Workload, Fault]) -> str:
        workload, fault = trial
        ended = run(workload, fault)
        end = judge(ended, fault)
        if end not in GOOD_ENDS:
            options = f"{'--plain ' * workload.plain}--fault {fault}"
            print(f"{end}: {options} -- {program} {workload.case}\n{ended.messages}", flush=True)
        return end

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        ends = Counter(pool.map(try_one, trials))
    calls = {fault.call for _, fault in trials}
    print(f"{len(trials)} runs over {len(calls)} calls: {dict(ends.most_common())}")
    # A sweep in which one of the three ends never occurs has not injected what it meant to.
    return 0 if {"device", "host", "fatal"} <= set(ends) <= set(GOOD_ENDS) else 1


if __name__ == "__main__":
    sys.exit(main())
