"""Builds a batch of programs into an executable, and runs it on the host or the software device."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from columns import Column
from seeds import Batch, Program
from shell import SCRIPT_SECONDS, Outcome, run_lines

HERE = Path(__file__).resolve().parent
ENVIRONMENT = {"PATH": os.environ["PATH"], "GANGWAY_CACHE_DIR": "off", "LC_ALL": "C"}
ON_HOST = "env OMP_TARGET_OFFLOAD=disabled OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive"
ARCHITECTURES = ["sm_80", "sm_90", "sm_120"]


class BatchError(Exception):
    """A failure that is no single program's."""


@dataclass(frozen=True)
class Run:
    results: dict[int, list[str]]  # the lines of each program that came to its end, by seed
    launches: int
    complaint: str  # the messages and the exit status; empty if there was nothing amiss


@dataclass(frozen=True)
class Region:
    """What `gangway doctor --optimize` says of one target region."""

    seed: int
    is_lean: bool
    uses_all_lanes: bool


@dataclass(frozen=True)
class Executable:
    batch: Batch
    column: Column
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "programs"

    def shell(self, line: str, seconds: int = SCRIPT_SECONDS) -> Outcome:
        return run_lines([line], self.folder, ENVIRONMENT, seconds)

    def must(self, line: str) -> None:
        outcome = self.shell(line)
        if not outcome.passed:
            raise BatchError(outcome.log)

    def build(self, programs: Sequence[Program], driver: Path) -> None:
        syntax = self.batch.syntax
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        source = self.path.with_suffix(syntax.suffix)
        source.write_text("\n".join([*syntax.prelude, "", *(each.source for each in programs)]))
        compiler = self.column.compiler.command(syntax.driver)
        # driver.c finds the programs by name.
        words = [
            compiler,
            self.batch.level,
            "-w",
            "-rdynamic",
            f"-I{HERE}",
            str(source),
            str(driver),
        ]
        self.must(f"{shlex.join(words)} {syntax.options} {self.column.flags(compiler)} -o programs")

    def command(self, mode: str, seeds: Sequence[int]) -> str:
        """`mode` is `host`, or one of the lit harness's."""
        program = shlex.join([str(self.path), *map(str, seeds)])
        if mode == "host":
            return f"{ON_HOST} {program}"
        variables = f"OMP_TARGET_OFFLOAD=mandatory GANGWAY_SIM_SCHEDULE={self.batch.schedule}"
        return f"{variables} {self.column.run_command(mode)} --require-device -- {program}"

    def run(self, mode: str, seeds: Sequence[int], seconds: int) -> Run:
        output, errors, counts = (self.folder / name for name in ("output", "errors", "counts"))
        counts.write_text("")
        variables = "GANGWAY_SIM_CALL_COUNTS=counts"
        if mode == "optimize":
            variables += " GANGWAY_OPTIMIZE_DUMP=dump"
        outcome = self.shell(f"{variables} {self.command(mode, seeds)} >output 2>errors", seconds)
        results: dict[int, list[str]] = {}
        lines: list[str] = []
        for line in output.read_text(errors="replace").splitlines():
            if end := re.fullmatch(r"end (\d+)", line):
                results[int(end[1])], lines = lines, []
            else:
                lines.append(line)
        complaint = errors.read_text(errors="replace")
        if not outcome.passed:
            complaint += outcome.log.splitlines()[-1]
        launches = re.findall(r"(?m)^cuLaunchKernel (\d+)", counts.read_text())
        return Run(results, sum(map(int, launches)), complaint.strip())

    def regions(self) -> list[Region]:
        doctor = [str(self.column.gangway), "doctor", "--simulate", "cuda", "--optimize", "--json"]
        self.must(f"{shlex.join([*doctor, str(self.path)])} >doctor.json")
        regions = []
        for entry in json.loads((self.folder / "doctor.json").read_text())["optimize"]:
            if seed := re.search(r"seed(\d+)_", entry["kernel"]):
                regions.append(Region(int(seed[1]), entry["lean"], entry["lanes"]))
        if unlisted := set(self.batch.seeds) - {region.seed for region in regions}:
            raise BatchError(f"gangway doctor lists no region of seed {min(unlisted)}")
        return regions

    def rewritten_texts(self) -> list[Path]:
        """What the plugin has dumped in the runs so far."""
        return sorted(self.folder.glob("dump/*/result.ptx"))

    def assemble(self, ptxas: str) -> None:
        for text in self.rewritten_texts():
            for architecture in ARCHITECTURES:
                words = [ptxas, "--compile-only", f"-arch={architecture}", str(text)]
                self.must(f"{shlex.join(words)} -o rewritten.o")
