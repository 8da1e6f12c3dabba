"""Runs LLVM 19's own offload tests against Gangway's libomptarget.

By itself: llvm_suite.py TOOLCHAINS DEVICE [LIT-OPTION...]
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib
from results import Report, Result, Verdict, from_status
from running import BUILD, JOBS, run
from suites import LIT, checked, read_report

FILES = Path(__file__).with_suffix(".d")
GANGWAY = BUILD / "bin/gangway"
SECONDS_PER_PROGRAM = 120
# Gangway has neither the tools interface nor a compiler for bitcode images.
LEFT_OUT = ["ompt", "jit"]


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


def expected_failures(device: str) -> dict[str, str]:
    """The reason for each test."""
    groups = tomllib.loads((FILES / "expected-failures.toml").read_text()).get("failure", [])
    return {
        test: group["reason"]
        for group in groups
        if device in group["devices"]
        for test in group["tests"]
    }


def results_of(device: str, report: Any) -> Iterator[Result]:
    """A test that LLVM marks as unsupported on this target is none of ours."""
    expected = expected_failures(device)
    for test in report.get("tests", []):
        path, code = test["name"].rpartition(" :: ")[2], test["code"]
        name = f"LLVM's {path} on {device}"
        reason = expected.pop(path, None)
        if code == "EXCLUDED" or (code == "UNSUPPORTED" and reason is None):
            continue
        if reason is None and code in ("PASS", "XFAIL", "XPASS"):
            yield Result(name, Verdict.PASSED)
        elif reason is None:
            yield Result(name, Verdict.FAILED, f"{code}\n{test.get('output', '')[-4000:]}")
        elif code == "FAIL":
            print(f"expected failure: {name}: {reason}")
        else:
            yield Result(name, Verdict.FAILED, f"{code}, but it is listed as an expected failure")
    for path in expected:
        yield Result(path, Verdict.FAILED, "it is listed as an expected failure, but is no test")


def prepare(scratch: Path, tests: Path, clang: Path) -> None:
    shutil.copytree(tests, scratch / "source", ignore=shutil.ignore_patterns(*LEFT_OUT))
    shutil.copy(FILES / "through_gangway.c", scratch / "source")
    shutil.copy(FILES / "lit.site.cfg", scratch)
    (scratch / "lib").mkdir()
    (scratch / "lib/DeviceRTL").symlink_to(clang / "lib")


def check(name: str, toolchains: Path, lit_options: Sequence[str] = ()) -> list[Result]:
    title = f"LLVM's tests on {name}"
    device, clang, tests = DEVICES[name], toolchains / "clang-19", toolchains / "llvm-19-tests"
    for needed in (LIT, clang / "complete", tests / "complete"):
        if not needed.exists():
            return [Result(title, Verdict.SKIPPED, f"{needed} is missing")]
    flags = ""
    if device.flags:
        status, output = run([GANGWAY, "flags", clang / "bin/clang", *device.flags])
        if status != 0:
            return [from_status(title, status, output)]
        flags = next(line for line in output.splitlines() if line.startswith("-fopenmp"))
    with tempfile.TemporaryDirectory(prefix="gangway-llvm.") as directory:
        scratch = Path(directory)
        prepare(scratch, tests / "test", clang)
        report = scratch / "report.json"
        lit: list[str | Path] = [sys.executable, LIT, scratch, f"--workers={JOBS}"]
        lit += ["--succinct", f"--output={report}", "--ignore-fail", *lit_options]
        lit += [f"-Dclang={clang}", f"-Dtriple={device.triple}", f"-Dflags={flags}"]
        lit += [f"-Dseconds={SECONDS_PER_PROGRAM}"]
        status, output = run([GANGWAY, "run", *device.options, "--", *lit], live=True)
        return checked(title, list(results_of(name, read_report(report))), status, output)


def main() -> int:
    if len(sys.argv) < 3 or sys.argv[2] not in DEVICES:
        sys.exit(f"Usage: {sys.argv[0]} TOOLCHAINS {'|'.join(DEVICES)} [LIT-OPTION...]")
    report = Report(skips_fail=True)
    report.stage("llvm", lambda: check(sys.argv[2], Path(sys.argv[1]).resolve(), sys.argv[3:]))
    return report.close()


if __name__ == "__main__":
    sys.exit(main())
