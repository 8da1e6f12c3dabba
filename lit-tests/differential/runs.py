"""Builds the interpreter, runs a batch of programs under both runtimes, and compares them."""

import hashlib
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random

from columns import Column
from generator import HOARD_WORDS, draw_program, measuring_program, opening_program
from script import Line, Platform
from shell import run_lines
from stock import rewrite_cubin_headers

HERE = Path(__file__).resolve().parent
MODES = ["gangway", "stock"]
# The programs of a batch have consecutive seeds. They share a process, since starting one costs
# more than a program does, and so each meets the pools and queues that the last one left.
BATCH = 10
BATCH_SECONDS = 120
MIB = 1 << 20
MEASURED_MEMORY = 2048 * MIB
# The most that a program on a nearly full device has beside its hoard.
SMALL_DATA = MIB // 2
GANGWAYS_EXTRA_ROOM = MIB
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GANGWAY_CACHE_DIR": "off",
    "OMP_TARGET_OFFLOAD": "mandatory",
    # Threads that spin would take the processor from the software devices.
    "OMP_WAIT_POLICY": "passive",
    # The runtimes' default heaps differ, and the difference would hide a waste of memory.
    "GCN_HEAP_SIZE": str(MIB),
    "LIBOMPTARGET_HEAP_SIZE": str(MIB),
}

Results = dict[int, tuple[int, int]]


class SetUpError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    results: Results  # by line number
    ended_well: bool
    log: str


@dataclass(frozen=True)
class Interpreter:
    column: Column
    folder: Path

    def build(self) -> None:
        """Does nothing if the sources and the commands are those of the last time."""
        compiler = self.column.compiler.command("gcc")
        # Only the system's compiler sees HSA's headers.
        library, reader = HERE / f"{self.column.vendor}_library.c", HERE / "program.c"
        link = shlex.join([compiler, "-O2", str(HERE / "interpreter.c"), f"{library.stem}.o"])
        link += f" program.o {self.column.flags(compiler)}"
        lines = [
            shlex.join(["gcc", "-O1", "-fPIC", "-c", str(library), str(reader)]),
            f"{link} -o interpreter",
            # LLVM's runtime packs `firstprivate` data of up to 1 KiB in a buffer that is gone
            # before it waits for the upload. If the copy runs late, the region gets junk.
            # It also leaves an array of records mapped, once a mapper has mapped it.
            f"{link} -DPRIVATE_WORDS=300 -DLEAKS_RECORDS -o stock/interpreter"
            if self.column.compiler.is_llvm
            else "cp interpreter stock",
        ]
        sources = [file.read_text() for file in sorted(HERE.glob("*.[ch]"))]
        digest = hashlib.sha256("".join(lines + sources).encode()).hexdigest()
        stamp = self.folder / "built"
        if stamp.exists() and stamp.read_text() == digest:
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "stock").mkdir(parents=True)
        outcome = run_lines(lines, self.folder, dict(os.environ), seconds=600)
        if not outcome.passed:
            raise SetUpError(
                f"the interpreter does not build for {self.column.name}\n{outcome.log}"
            )
        if self.column.compiler.version < 21:
            rewrite_cubin_headers(self.folder / "stock")
        stamp.write_text(digest)

    def run(self, file: Path, mode: str, options: str, schedule: str = "late") -> Run:
        program = self.folder / ("stock/interpreter" if mode == "stock" else "interpreter")
        output = file.with_suffix(".out")
        command = f"GANGWAY_SIM_SCHEDULE={schedule} {self.column.run_command(mode)} {options} -- "
        bounce = ["--bounce"] if mode == "stock" and not self.column.compiler.is_llvm else []
        command += f"{shlex.join([str(program), str(file), *bounce])} >{shlex.quote(str(output))}"
        outcome = run_lines([command], self.folder, ENVIRONMENT, BATCH_SECONDS)
        rows = (line.split() for line in output.read_text(errors="replace").splitlines())
        numbers = (map(int, row) for row in rows if len(row) == 3 and "".join(row).isdigit())
        output.unlink()
        return Run({line: (a, b) for line, a, b in numbers}, outcome.passed, outcome.log)

    def platform(
        self, contexts: list[str], is_full: bool, uses_pthreads: bool, may_overlap: bool = False
    ) -> Platform:
        return Platform(
            is_gcc=not self.column.compiler.is_llvm,
            version=self.column.compiler.version,
            is_cuda=self.column.vendor == "cuda",
            devices=len(contexts),
            contexts=tuple(contexts),
            is_full=is_full,
            uses_pthreads=uses_pthreads,
            overlaps_nowait=may_overlap and not self.column.compiler.is_llvm,
        )

    def memory_for_stock(self) -> int:
        """The size of device that the stock runtime needs for a program with a hoard."""
        file = self.folder / "measure.txt"
        write_programs(
            file, measuring_program(self.platform([""], is_full=True, uses_pthreads=False))
        )
        run = self.run(file, "stock", f"--memory {MEASURED_MEMORY}")
        if not (run.ended_well and run.results):
            raise SetUpError(f"the stock runtime does not work for {self.column.name}\n{run.log}")
        free = run.results[max(run.results)][0]
        return MEASURED_MEMORY - free + 4 * HOARD_WORDS + SMALL_DATA


def write_programs(file: Path, lines: list[Line]) -> None:
    file.write_text("".join(f"{line.text}\n" for line in lines))


def listing(lines: list[Line], numbers: range, runs: dict[str, Run]) -> str:
    """The program, with a note under each operation whose results differ."""
    text = []
    for number in numbers:
        line = lines[number - 1]
        text.append(f"{number:5} {line.text}")
        seen = {mode: run.results[number] for mode, run in runs.items() if number in run.results}
        if any(result != line.expected for result in seen.values()):
            found = ", ".join(f"{mode} {result}" for mode, result in seen.items())
            text.append(f"      ^^^ differs: model {line.expected}, {found}")
    return "\n".join(text)


def check_batch(
    interpreter: Interpreter, seeds: range, stock_memory: int
) -> tuple[int, str] | None:
    """Returns the first seed that fails, with a report. `seeds` starts at a multiple of BATCH."""
    batch = seeds.start // BATCH
    random = Random(f"batch {batch}")
    # These go round, so that a short run has them all.
    devices, uses_pthreads, is_full = 3 - batch % 3, batch % 4 == 1, batch % 5 == 3
    kinds = ["", "", "primary", "created"] if interpreter.column.vendor == "cuda" else [""]
    contexts = random.choices(kinds, k=devices)
    platform = interpreter.platform(contexts, is_full, uses_pthreads, random.random() < 0.5)
    overlap = " --overlap-nowait" if platform.overlaps_nowait else ""

    lines, ends = opening_program(platform), {}
    for seed in seeds:
        lines += [Line(f"# seed {seed}"), *draw_program(Random(seed), platform)]
        ends[seed] = len(lines)
    file = interpreter.folder / f"seeds-{seeds.start}-{seeds[-1]}.txt"
    write_programs(file, lines)
    runs = {}
    for mode in MODES:
        options = f"--devices {devices}" + (overlap if mode == "gangway" else "")
        if is_full:
            options += f" --memory {stock_memory + GANGWAYS_EXTRA_ROOM * (mode == 'gangway')}"
        runs[mode] = interpreter.run(file, mode, options, f"random:{batch}")

    start = 1
    for seed, end in ends.items():
        numbers, start = range(start, end + 1), end + 1
        wrong = [
            mode
            for mode, run in runs.items()
            if any(run.results.get(number) != lines[number - 1].expected for number in numbers)
            or (seed == seeds[-1] and not run.ended_well)
        ]
        if wrong:
            report = [listing(lines, numbers, runs), *(runs[mode].log.strip() for mode in wrong)]
            return seed, "\n".join([*report, f"it fails under: {', '.join(wrong)}"])
    file.unlink()
    return None
