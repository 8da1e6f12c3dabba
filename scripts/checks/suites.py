"""Runs the GoogleTest programs and lit, and reads their reports."""

import functools
import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from results import Result, Verdict, counts, from_status
from running import BUILD, JOBS, in_parallel, run

LIT = Path("/usr/lib/llvm-19/build/utils/lit/lit.py")
HANG_SECONDS = 900
# A test that asks only for these is meant for another column of the matrix; nothing is missing.
MATRIX_FEATURE = re.compile(r"(gcc|clang|flang)(\d+(-or-later)?)?|(cuda|hsa)(-simulator)?|host")


def read_report(path: Path) -> Any:
    try:
        return json.loads(path.read_text(errors="replace"))
    except (OSError, ValueError):
        return {}


def checked(name: str, results: list[Result], status: int, output: str) -> list[Result]:
    """Adds a failure where a runner crashed, or ran nothing, without any test saying so."""
    if status != 0 and all(result.verdict is not Verdict.FAILED for result in results):
        return [*results, from_status(name, status, f"{output}exit status {status}")]
    if not results and "GTEST_FILTER" not in os.environ:
        return [Result(name, Verdict.FAILED, f"{output}no test ran")]
    return results


def gtest_result(program: str, test: Any, output: str) -> Result:
    case = f"{test['classname']}.{test['name']}"
    name = f"{program} {case}"
    if test.get("failures"):
        messages = [failure["failure"] for failure in test["failures"]]
        return Result(name, Verdict.FAILED, "\n".join(messages))
    if test["result"] == "SUPPRESSED":
        return Result(name, Verdict.SKIPPED, "its name starts with DISABLED_")
    if test["result"] == "SKIPPED":
        # GoogleTest 1.12 leaves the reason out of its JSON report.
        before = output.partition(f"[  SKIPPED ] {case} ")[0].rpartition(f"[ RUN      ] {case}\n")
        reason = before[2].rpartition(": Skipped\n")[2]
        return Result(name, Verdict.SKIPPED, " ".join(reason.split()) or "no reason given")
    return Result(name, Verdict.PASSED)


def run_gtest(program: Path, build: Path) -> list[Result]:
    drivers = build / "lib/gangway/simulator"
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        status, output = run(
            [program, f"--gtest_output=json:{report}", "--gtest_color=no"],
            {"LD_LIBRARY_PATH": f"{drivers}/cuda:{drivers}/hsa"},
            seconds=HANG_SECONDS,
        )
        suites = read_report(report).get("testsuites", [])
    tests = [test for suite in suites for test in suite["testsuite"] if "result" in test]
    results = [gtest_result(program.name, test, output) for test in tests]
    return checked(program.name, results, status, output[-4000:])


def unit_tests(build: Path = BUILD, names: Sequence[str] = ("*_tests",)) -> Iterator[Result]:
    programs = sorted(
        path for name in names for path in build.glob(f"tests/{name}") if path.is_file()
    )
    if not programs:
        yield Result("unit tests", Verdict.FAILED, f"{build}/tests has no test program")
    outcomes = in_parallel(functools.partial(run_gtest, build=build), programs)
    for program, results in zip(programs, outcomes, strict=True):
        print(f"{program.name} ({counts(results)})")
        yield from results


def is_for_another_column(reason: str) -> bool:
    unmet = re.match(r"Test (?:requires|does not support) the following [^:]*: (.*)", reason)
    features = re.findall(r"[\w.=+-]+", unmet[1]) if unmet else []
    return bool(features) and all(MATRIX_FEATURE.fullmatch(feature) for feature in features)


def lit_results(report: Any) -> Iterator[Result]:
    for test in report.get("tests", []):
        name, code, output = test["name"], test["code"], test.get("output", "").strip()
        if code in ("PASS", "XFAIL"):
            yield Result(name, Verdict.PASSED)
        elif code == "UNSUPPORTED":
            if not is_for_another_column(output):
                yield Result(name, Verdict.SKIPPED, output)
        elif code != "EXCLUDED":
            yield Result(name, Verdict.FAILED, f"{code}\n{output}")


def print_columns(report: Any) -> None:
    """How many programs of lit-tests/openmp pass with each compiler and device."""
    totals: Counter[tuple[str, str]] = Counter()
    for test in report.get("tests", []):
        if column := re.search(r":: ([\w-]+)/openmp/", test["name"]):
            totals[column[1], test["code"]] += 1
    for name in sorted({name for name, _ in totals}):
        print(f"{name}: {totals[name, 'PASS']} pass, {totals[name, 'XFAIL']} fail as expected")


def lit_tests(*parameters: str, only: str = "", build: Path = BUILD) -> list[Result]:
    """`only` is a pattern for the start of a column's name; any run has GCC 12's command tests."""
    if not LIT.exists():
        return [Result("lit", Verdict.SKIPPED, f"{LIT} is missing; install llvm-19-tools")]
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        command = [sys.executable, str(LIT), "lit-tests", "--succinct", f"--workers={JOBS}"]
        command += [f"--output={report}", f"--param=build={build}"]
        command += [f"--param={parameter}" for parameter in parameters]
        command += [f"--filter=:: {only}"] if only else []
        status, output = run(command, live=True)
        outcomes = read_report(report)
        print_columns(outcomes)
        return checked("lit", list(lit_results(outcomes)), status, output)


def libgomp_tests(*options: str) -> list[Result]:
    """A test that is left out is meant for another target, or for the compiler alone."""
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.json"
        status, output = run(["./dev", "libgomp-tests", f"--report={report}", *options], live=True)
        results = lit_results(read_report(report))
        ran = [result for result in results if result.verdict is not Verdict.SKIPPED]
        return checked("libgomp's tests", ran, status, output)
