"""Runs LLVM 19's own offload tests against Gangway's libomptarget, and against LLVM's beside it.

By itself: llvm_suite.py TOOLCHAINS DEVICE [LIT-OPTION...]
"""

import fcntl
import hashlib
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import tomllib
from results import Report, Result, Verdict, from_status
from running import BUILD, JOBS, run
from suites import LIT, read_report

FILES = Path(__file__).with_suffix(".d")
GANGWAY = BUILD / "bin/gangway"
# Gangway has no compiler for bitcode images.
LEFT_OUT = ["jit"]
CANARY = "right_runtime.c"
LEAST_PERCENT = 90
KEPT_DAYS = 30
NOT_BUILT = "Exit Code: 86\n"  # from kept_compiler.py


@dataclass(frozen=True)
class Device:
    triple: str
    flags: tuple[str, ...]  # arguments of `gangway flags`
    options: tuple[str, ...]  # of `gangway run`


DEVICES = {
    "host": Device("x86_64-pc-linux-gnu", (), ()),
    "cuda": Device("nvptx64-nvidia-cuda", ("cuda", "--arch", "sm_80"), ("--simulate", "cuda")),
    "hsa": Device("amdgcn-amd-amdhsa", ("hsa", "--arch", "gfx90a"), ("--simulate", "hsa")),
}


class Outcome(Enum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_BUILT = "did not build"
    UNSUPPORTED = "is not for this target"


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    output: str = ""


Trials = dict[str, Trial]


class SetUpError(Exception):
    pass


def output_of(command: Sequence[str | Path]) -> str:
    status, output = run(command)
    if status != 0:
        raise SetUpError(f"{' '.join(map(str, command))}\n{output}")
    return output


def expected_failures(device: str) -> dict[str, Any]:
    """The table that lists each test."""
    groups = tomllib.loads((FILES / "expected-failures.toml").read_text()).get("failure", [])
    for group in groups:
        if re.search(group.get("fails_with", ""), ""):
            raise SetUpError(f"{group['tests']} needs a 'fails_with' that does not fit any output")
    return {
        test: group for group in groups if device in group["devices"] for test in group["tests"]
    }


def trial_of(test: Any) -> Trial:
    """A test that LLVM expects to fail counts by what it did."""
    code, output = test["code"], test.get("output", "")
    if code in ("PASS", "XPASS"):
        return Trial(Outcome.PASSED)
    if code == "UNSUPPORTED":
        return Trial(Outcome.UNSUPPORTED)
    return Trial(Outcome.NOT_BUILT if NOT_BUILT in output else Outcome.FAILED, output[-4000:])


def count(trials: Trials, *outcomes: Outcome) -> int:
    return sum(trial.outcome in outcomes for path, trial in trials.items() if path != CANARY)


def compare_trials(
    device: str, ours: Trials, stock: Trials, expected: dict[str, Any]
) -> Iterator[Result]:
    for path, trial in sorted(ours.items()):
        name, entry = f"LLVM's {path} on {device}", expected.get(path)
        if trial.outcome in (Outcome.FAILED, Outcome.NOT_BUILT):
            theirs = stock[path].outcome
            if theirs is Outcome.PASSED or entry is None:
                yield Result(name, Verdict.FAILED, f"{trial.output}\nwith stock it {theirs.value}")
            elif trial.outcome is Outcome.FAILED and re.search(entry["fails_with"], trial.output):
                print(f"expected failure: {name}: {entry['reason']}")
            else:
                detail = f"{trial.output}\nit should fail with {entry['fails_with']!r}"
                yield Result(name, Verdict.FAILED, detail)
        elif entry is not None:
            detail = f"it {trial.outcome.value}, but is listed as an expected failure"
            yield Result(name, Verdict.FAILED, detail)
        elif trial.outcome is Outcome.PASSED:
            yield Result(name, Verdict.PASSED)


def judge_whole(device: str, ours: Trials, stock: Trials, listed: set[str]) -> Iterator[Result]:
    """What only a run of all the tests can show."""
    for path in sorted(listed - ours.keys()):
        yield Result(path, Verdict.FAILED, "it is listed as an expected failure, but is no test")
    is_sound = stock[CANARY].outcome is Outcome.PASSED
    yield from_status(f"stock uses the {device} device", not is_sound, stock[CANARY].output)
    passed, built = count(ours, Outcome.PASSED), count(ours, Outcome.PASSED, Outcome.FAILED)
    is_enough = 100 * passed >= LEAST_PERCENT * built > 0
    name = f"{LEAST_PERCENT}% of LLVM's tests that build pass on {device}"
    yield from_status(name, not is_enough, f"{passed} of {built} pass")


def open_store(folder: Path, clang: Path, flags: str) -> Path:
    """The folder of the programs that these tools have built. Those long unused are removed."""
    for entry in folder.glob("*/*"):
        if time.time() - entry.stat().st_mtime > KEPT_DAYS * 24 * 3600:
            shutil.rmtree(entry)
    # Clang's report names the CUDA toolkit that it finds.
    tools = (clang / "complete").read_text() + output_of([clang / "bin/clang", "-v"]) + flags
    tools += (BUILD / "lib/gangway/line-info/bin/ptxas").read_text()
    store = folder / hashlib.sha256(tools.encode()).hexdigest()[:16]
    store.mkdir(parents=True, exist_ok=True)
    return store


def prepare(scratch: Path, tests: Path, clang: Path, device: Device) -> str:
    """Fills the scratch folder, and returns the compiler's flags."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(tests, scratch / "source", ignore=shutil.ignore_patterns(*LEFT_OUT))
    shutil.copy(FILES / CANARY, scratch / "source")
    shutil.copy(FILES / "lit.site.cfg", scratch)
    (scratch / "lib").mkdir()
    (scratch / "lib/DeviceRTL").symlink_to(clang / "lib")
    if not device.flags:
        return ""
    output = output_of([GANGWAY, "flags", clang / "bin/clang", *device.flags])
    flags = next(line for line in output.splitlines() if line.startswith("-fopenmp"))
    if "hsa" in device.flags:
        # The suite adds -nogpulib, and one test's own command line does not make up for it.
        flags += " --start-no-unused-arguments -lomptarget.devicertl --end-no-unused-arguments"
    return flags


def run_lit(scratch: Path, runtime: str, device: Device, options: Sequence[str]) -> Trials:
    report = scratch / f"{runtime}.json"
    command: list[str | Path] = [GANGWAY, "run", *device.options]
    command += ["--stock"] if runtime == "stock" else []
    command += ["--", sys.executable, LIT, scratch, f"--workers={JOBS}", "--ignore-fail"]
    command += ["--order=lexical", f"--output={report}", f"-Druntime={runtime}", *options]
    output = output_of(command)
    tests = read_report(report).get("tests")
    if not tests:
        raise SetUpError(f"{output}no test ran")
    ran = (test for test in tests if test["code"] != "EXCLUDED")
    return {test["name"].rpartition(" :: ")[2]: trial_of(test) for test in ran}


def compare(name: str, clang: Path, tests: Path, lit_options: Sequence[str]) -> list[Result]:
    device, expected = DEVICES[name], expected_failures(name)
    # A program holds its own path and its source's, so they are the same in every run.
    scratch = tests / "runs" / name
    flags = prepare(scratch, tests / "test", clang, device)
    parameters = {
        "clang": clang,
        "files": FILES,
        "triple": device.triple,
        "flags": flags,
        "store": open_store(tests / "programs" / name, clang, flags),
        "endless": ",".join(path for path, group in expected.items() if group.get("endless")),
    }
    options = [*(f"-D{key}={value}" for key, value in parameters.items()), *lit_options]
    trials = {}
    for runtime in ("gangway", "stock"):
        found = trials[runtime] = run_lit(scratch, runtime, device, options)
        shown = (Outcome.PASSED, Outcome.FAILED, Outcome.NOT_BUILT)
        print(f"{runtime}:", ", ".join(f"{count(found, each)} {each.value}" for each in shown))
    results = list(compare_trials(name, trials["gangway"], trials["stock"], expected))
    if not lit_options:
        results += judge_whole(name, trials["gangway"], trials["stock"], set(expected))
    return results


def check(name: str, toolchains: Path, lit_options: Sequence[str] = ()) -> list[Result]:
    title = f"LLVM's tests on {name}"
    clang, tests = toolchains / "clang-19", toolchains / "llvm-19-tests"
    for needed in (LIT, clang / "complete", tests / "complete"):
        if not needed.exists():
            return [Result(title, Verdict.SKIPPED, f"{needed} is missing")]
    with (tests / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            return compare(name, clang, tests, lit_options)
        except SetUpError as error:
            return [Result(title, Verdict.FAILED, str(error))]


def main() -> int:
    if len(sys.argv) < 3 or sys.argv[2] not in DEVICES:
        sys.exit(f"Usage: {sys.argv[0]} TOOLCHAINS {'|'.join(DEVICES)} [LIT-OPTION...]")
    report = Report(skips_fail=True)
    report.stage("llvm", lambda: check(sys.argv[2], Path(sys.argv[1]).resolve(), sys.argv[3:]))
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
