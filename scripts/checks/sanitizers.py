"""The parts of `./dev sanitize`: the tests again, on a build of their own for each sanitizer."""

import os
import re
import shutil
from pathlib import Path

import suites
from results import Result, Verdict, from_status
from running import BUILD, JOBS, run

PARTS = ["address-unit", "address-lit", "thread"]
THREAD_TESTS = ["device_tests", "image_tests", "os_tests", "engine_tests"]
THREAD_TARGETS = [*THREAD_TESTS, "gangway_simulator_cuda", "gangway_simulator_hsa"]
# Tests expect a crash where the host reads device memory, and null from a huge allocation.
# GCC 12's sanitizers guess the size of a late library's thread-local storage, and crash if wrong.
OPTIONS = "handle_segv=0:allocator_may_return_null=1:intercept_tls_get_addr=0"
# A program that `gangway run` does not start gets the sanitizer late, with Gangway's libraries.
ADDRESS_OPTIONS = "handle_sigill=1:verify_asan_link_order=0"
# `require_device` traps on the host, where each offload test runs once to show that it can fail.
TEST_PROGRAMS_TRAP = re.compile(r"^SUMMARY: AddressSanitizer: ILL \S*/lit-tests/", re.MULTILINE)
# All that a huge allocation leaves in the log.
REFUSED_ALLOCATION = re.compile(r"(==\d+==WARNING: \w+ failed to allocate \w+ bytes\n)+")


def make(sanitizer: str, build: Path) -> Result:
    configure = ["cmake", "-S.", f"-B{build}", "-GNinja", f"-DGANGWAY_SANITIZER={sanitizer}"]
    status, output = run(configure)
    if status == 0:
        targets = THREAD_TARGETS if sanitizer == "thread" else ["all"]
        status, output = run(["ninja", "-C", build, f"-j{JOBS}", *targets], live=True)
    return from_status(f"the build in {build}", status, output)


def check(part: str) -> list[Result]:
    """Each report is a failure, whatever became of the test that caused it."""
    sanitizer, _, suite = part.partition("-")
    build = BUILD / sanitizer
    if (made := make(sanitizer, build)).verdict is Verdict.FAILED:
        return [made]
    reports = build / "reports"
    shutil.rmtree(reports, ignore_errors=True)
    reports.mkdir()
    options = f"{OPTIONS}:log_path={reports}/report"
    os.environ["TSAN_OPTIONS"] = options
    # The OpenMP runtimes and the test programs don't free all that they have at exit.
    os.environ["ASAN_OPTIONS"] = f"{options}:{ADDRESS_OPTIONS}:detect_leaks={int(suite != 'lit')}"
    if suite == "lit":
        results = suites.lit_tests("modes=gangway,plain,check", build=build)
    elif suite == "unit":
        results = list(suites.unit_tests(build))
    else:
        results = list(suites.unit_tests(build, THREAD_TESTS))
    texts = {report: report.read_text(errors="replace") for report in sorted(reports.iterdir())}
    return results + [
        Result(str(report), Verdict.FAILED, text)
        for report, text in texts.items()
        if not TEST_PROGRAMS_TRAP.search(text) and not REFUSED_ALLOCATION.fullmatch(text)
    ]
