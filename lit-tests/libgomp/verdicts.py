"""Runs one test, and judges it by its status, its output and the software driver's counts."""

import enum
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import tcl
from columns import Column
from programs import ENVIRONMENT, Recipe
from proof import Counts, Use, moved_data, ran_a_region, read_counts, use_by
from shell import Outcome, run_lines


class Verdict(enum.StrEnum):
    PASSED = "passed"
    LEFT_OUT = "left-out"
    WRONG = "wrong"
    ON_HOST = "on-host"
    TOO_LONG = "too-long"
    NOT_BUILT = "not-built"


FALLBACK = re.compile(r"^gangway: warning: .*on the host", re.MULTILINE)
WARNING = re.compile(r"^gangway: warning: .*", re.MULTILINE)
# What the software driver says of a fault. A GPU's driver is silent.
DRIVER_REPORT = re.compile(r"^software device: .*\n(  .*\n)*", re.MULTILINE)
# Gangway's cause and cure, which a test that spells out all of its output does not expect.
OWN_REPORT = re.compile(r"^gangway: error: .*\n(  .*\n)*", re.MULTILINE)
# The report of a fault in a region, and not in an image's constructors or destructors.
REFUSED_ARGUMENTS = re.compile(r"^libgomp: (unknown device type|.* is a bad range)", re.MULTILINE)
REGION_FAULT = re.compile(r"^software device: (kernel \S*_omp_fn|check: )", re.MULTILINE)
LOG_CHARACTERS = 4000
START_UP = Path(__file__).resolve().with_name("start_up.c")


@dataclass(frozen=True)
class Trial:
    """The runs of one program in one mode."""

    program: Path
    recipe: Recipe
    column: Column
    mode: str
    schedule: str
    directory: Path
    seconds: int

    def command(self, *before_program: str) -> str:
        variables = {"GANGWAY_CACHE_DIR": "off", "GANGWAY_SIM_SCHEDULE": self.schedule}
        variables |= self.recipe.plan.variables
        settings = shlex.join(f"{name}={value}" for name, value in variables.items())
        memory = " --shared-memory" if self.recipe.needs_shared_memory else ""
        program = shlex.join([*before_program, str(self.program)])
        return f"env {settings} {self.column.run_command(self.mode)}{memory} -- {program}"

    def execute(self, line: str, counts: str) -> Outcome:
        environment = ENVIRONMENT | {"GANGWAY_SIM_CALL_COUNTS": str(self.directory / counts)}
        if "ASAN_OPTIONS" in os.environ:
            environment["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"]
        return run_lines([line], self.directory, environment, self.seconds)

    def start_up_counts(self) -> Counts:
        """Runs the program with start_up.c in place of its `main`."""
        build = shlex.join(["gcc", "-shared", "-fPIC", str(START_UP), "-o", "start_up.so"])
        preload = 'LD_PRELOAD="$LD_PRELOAD ./start_up.so" exec "$0"'
        outcome = self.execute(f"{build} && {self.command('sh', '-c', preload)}", "start-up-counts")
        if not outcome.passed:
            raise ValueError(f"the plugin's start-up could not be counted\n{outcome.log}")
        return read_counts(self.directory / "start-up-counts")

    def missing_proof(self, use: Use, output: str) -> str:
        """Why the run may have been on the host; empty if it was not."""
        plan, file = self.recipe.plan, self.directory / "counts"
        if not file.exists():
            return "the driver was not started"
        counts = read_counts(file)
        # The interposer starts the driver before libgomp has seen a call's arguments.
        has_opened = counts["cuCtxGetCurrent"] or counts["hsa_queue_create"]
        if REFUSED_ARGUMENTS.search(output) and not has_opened:
            return "libgomp refused the arguments"
        if plan.should_fail:
            # A sudden end leaves the counts unwritten. A test that says how it must fail may do so
            # before it has a region, and any other must show one.
            has_region = REGION_FAULT.search(output) or ran_a_region(self.program, counts)
            is_proved = use is not Use.KERNELS or plan.output is not None or has_region
            return "" if is_proved else "no region ran"
        if use is Use.KERNELS:
            return "" if ran_a_region(self.program, counts) else "no region ran"
        if use is Use.DATA:
            return (
                "" if moved_data(counts, self.start_up_counts()) else "no data reached the device"
            )
        return "" if counts["cuInit"] or counts["hsa_init"] else "the driver was not started"

    def verdict_for(self, use: Use, status: int, output: str) -> tuple[Verdict, str]:
        plan = self.recipe.plan
        if FALLBACK.search(output):
            return Verdict.ON_HOST, "Gangway fell back to the host"
        # A program still passes if its rewritten text is refused, with only a warning.
        if self.mode == "optimize" and (warning := WARNING.search(output)):
            return Verdict.WRONG, warning[0]
        if (status != 0) != plan.should_fail:
            return (
                Verdict.WRONG,
                f"exit status {status}" + ", but it should fail" * plan.should_fail,
            )
        printed = DRIVER_REPORT.sub("", output)
        forms = (printed, OWN_REPORT.sub("", printed))
        pattern = plan.output
        if pattern is not None and not any(map(tcl.regular_expression(pattern).search, forms)):
            return Verdict.WRONG, f"the output does not match {pattern!r}"
        reason = self.missing_proof(use, output)
        return Verdict.ON_HOST if reason else Verdict.PASSED, reason


def run(trial: Trial) -> tuple[Verdict, str]:
    """The log's first line is the reason for the verdict."""
    use = use_by(trial.program)
    if use is None:
        return Verdict.LEFT_OUT, "it does not offload"
    directory = trial.directory
    # A pipe, as under DejaGnu: Fortran would hold back its output to a file, and change the order.
    ended = trial.execute(f"{trial.command()} 2>&1 | cat >output; echo $? >status", "counts")
    output = (directory / "output").read_bytes().decode(errors="replace")
    if ended.passed:
        verdict, reason = trial.verdict_for(use, int((directory / "status").read_text()), output)
    else:
        verdict, reason = Verdict.TOO_LONG, f"stopped after {trial.seconds} s"
    commands = [f"$ {shlex.join(trial.recipe.command)}", f"$ {trial.command()}"]
    half = LOG_CHARACTERS // 2
    shown = output if len(output) <= 2 * half else f"{output[:half]}\n...\n{output[-half:]}"
    return verdict, "\n".join([reason, *commands, shown])
