"""Compares each program of an executable on the device with its run on the host."""

import itertools
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from executables import BatchError, Executable, Region
from seeds import Program

RUN_SECONDS = 120
SHOWN_ELEMENTS = 4


@dataclass(frozen=True)
class Failure:
    program: Program
    difference: str
    fails_as_it_is: bool  # whether it fails without the optimizer too


@dataclass
class Findings:
    failures: list[Failure] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    error: str = ""  # a failure that is no single program's


def difference(expected: list[str], found: list[str]) -> str:
    """Each line has a variable's name and its elements. Empty if they agree."""
    notes = []
    for host, device in itertools.zip_longest(expected, found, fillvalue="(nothing)"):
        if host != device:
            name, *wanted = host.split()
            pairs = enumerate(itertools.zip_longest(wanted, device.split()[1:]))
            wrong = [f"[{i}] is {got}, not {right}" for i, (right, got) in pairs if got != right]
            shown = "; ".join(wrong[:SHOWN_ELEMENTS])
            notes.append(f"{name} differs in {len(wrong)} of {len(wanted)} elements: {shown}")
    return "\n".join(notes)


def differences(
    executable: Executable, mode: str, programs: list[Program], expected: dict[int, list[str]]
) -> dict[int, str]:
    """By seed. If a program ends the process, the later ones run in a new one."""
    found = {}
    while programs:
        run = executable.run(mode, [program.seed for program in programs], RUN_SECONDS)
        ended = programs[: len(run.results)]
        for program in ended:
            found[program.seed] = difference(expected[program.seed], run.results[program.seed])
        if len(ended) < len(programs):
            found[programs[len(ended)].seed] = f"it did not come to its end:\n{run.complaint}"
        elif run.complaint:
            # One such message says that the rewritten text was refused, and the old one loaded.
            raise BatchError(run.complaint)
        elif run.launches < (regions := sum(program.launches for program in programs)):
            raise BatchError(f"the device ran {run.launches} kernels for {regions} regions")
        programs = programs[len(ended) + 1 :]
    return {seed: text for seed, text in found.items() if text}


def check(executable: Executable, driver: Path, mode: str, ptxas: str | None) -> Findings:
    """Removes the executable's folder unless something fails."""
    findings, programs = Findings(), executable.batch.programs()
    try:
        executable.build(programs, driver)
        host = executable.run("host", executable.batch.seeds, RUN_SECONDS)
        if host.complaint:
            last = programs[min(len(host.results), len(programs) - 1)]
            raise BatchError(f"{last.source}on the host, seed {last.seed}: {host.complaint}")
        wrong = differences(executable, mode, programs, host.results)
        failed = [program for program in programs if program.seed in wrong]
        control = (
            wrong if mode == "gangway" else differences(executable, "gangway", failed, host.results)
        )
        findings.failures = [
            Failure(each, wrong[each.seed], each.seed in control) for each in failed
        ]
        if mode == "optimize":
            findings.regions = executable.regions()
            is_rewritten = any(region.is_lean for region in findings.regions)
            if is_rewritten and not executable.rewritten_texts():
                raise BatchError(
                    "gangway doctor rewrites regions, but the run dumped no result.ptx"
                )
            if ptxas:
                executable.assemble(ptxas)
    except BatchError as error:
        findings.error = str(error)
    if not findings.failures and not findings.error:
        shutil.rmtree(executable.folder)
    return findings
