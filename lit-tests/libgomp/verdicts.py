"""Runs one test, and judges it by its status, its output and the software driver's counts."""

import enum
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tcl
from columns import Column
from directives import Plan
from programs import ENVIRONMENT, Recipe
from shell import run_lines


class Verdict(enum.StrEnum):
    PASSED = "passed"
    LEFT_OUT = "left-out"
    WRONG = "wrong"
    ON_HOST = "on-host"
    TOO_LONG = "too-long"
    NOT_BUILT = "not-built"


@dataclass(frozen=True)
class Use:
    """A way to use a device: libgomp's functions that ask for it, and the counts that show it."""

    functions: str
    counts: str
    complaint: str


KERNELS = Use(
    r"GOMP_target(_ext)?$|GOACC_parallel", "cuLaunchKernel|hsa_queued_kernel", "no kernel ran"
)
DATA = Use(
    r"GOMP_target_|GOACC_(data_start|enter|exit|update|declare)|omp_target_(alloc|memcpy|memset)"
    r"|acc_(malloc|memcpy|p?copyin|p?create|present_or)",
    r"cuMem(Alloc|cpy)|hsa_(amd_)?memory_(pool_)?(allocate|copy|async_copy)",
    "no data reached the device",
)
QUERIES = Use(
    r"GOACC_|acc_|GOMP_interop|omp_target_|omp_\w*(device|interop)",
    "cuInit|hsa_init",
    "the driver was not started",
)
FALLBACK = re.compile(r"^gangway: warning: .*on the host", re.MULTILINE)
# What the software driver says of a fault. A GPU's driver is silent.
DRIVER_REPORT = re.compile(r"^software device: .*\n(  .*\n)*", re.MULTILINE)
# Gangway's cause and cure, which a test that spells out all of its output does not expect.
OWN_REPORT = re.compile(r"^gangway: error: .*\n(  .*\n)*", re.MULTILINE)
LOG_CHARACTERS = 4000


def use_by(program: Path) -> Use | None:
    """The most that the program can ask of a device."""
    command = ["nm", "--dynamic", "--undefined-only", "--format=just-symbols", str(program)]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    names = [symbol.partition("@")[0] for symbol in symbols]
    uses = (KERNELS, DATA, QUERIES)
    return next((use for use in uses if any(re.match(use.functions, n) for n in names)), None)


def judge(
    plan: Plan, use: Use, status: int, output: str, counts: str | None
) -> tuple[Verdict, str]:
    """`counts` is None if the driver was never called, and empty after a sudden end."""
    if FALLBACK.search(output):
        return Verdict.ON_HOST, "Gangway fell back to the host"
    if (status != 0) != plan.should_fail:
        return Verdict.WRONG, f"exit status {status}" + ", but it should fail" * plan.should_fail
    printed = DRIVER_REPORT.sub("", output)
    forms = (printed, OWN_REPORT.sub("", printed))
    if plan.output is not None and not any(map(tcl.regular_expression(plan.output).search, forms)):
        return Verdict.WRONG, f"the output does not match {plan.output!r}"
    if plan.should_fail:
        # It may end before its first kernel, and in a way that leaves the counts unwritten.
        if counts is None:
            return Verdict.ON_HOST, QUERIES.complaint
    elif not re.search(f"^({use.counts})", counts or "", re.MULTILINE):
        return Verdict.ON_HOST, use.complaint
    return Verdict.PASSED, ""


def run(
    program: Path, recipe: Recipe, column: Column, mode: str, directory: Path, seconds: int
) -> tuple[Verdict, str]:
    """The log's first line is the reason for the verdict."""
    plan, use = recipe.plan, use_by(program)
    if use is None:
        return Verdict.LEFT_OUT, "it does not offload"
    counts = directory / "counts"
    variables = {"GANGWAY_CACHE_DIR": "off", **plan.variables}
    settings = shlex.join(f"{name}={value}" for name, value in variables.items())
    memory = " --shared-memory" if recipe.needs_shared_memory else ""
    command = f"env {settings} {column.run_command(mode)}{memory} -- {shlex.quote(str(program))}"
    seconds = round(seconds * plan.time_factor)
    environment = ENVIRONMENT | {"GANGWAY_SIM_CALL_COUNTS": str(counts)}
    if "ASAN_OPTIONS" in os.environ:
        environment["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"]
    # A pipe, as under DejaGnu: Fortran would hold back its output to a file, and change the order.
    line = f"{command} 2>&1 | cat >output; echo $? >status"
    ended = run_lines([line], directory, environment, seconds)
    output = (directory / "output").read_bytes().decode(errors="replace")
    if ended.passed:
        status = int((directory / "status").read_text())
        counted = counts.read_text() if counts.exists() else None
        verdict, reason = judge(plan, use, status, output, counted)
    else:
        verdict, reason = Verdict.TOO_LONG, f"stopped after {seconds} s"
    log = [reason, f"$ {shlex.join(recipe.command)}", f"$ {command}", output[-LOG_CHARACTERS:]]
    return verdict, "\n".join(log)
