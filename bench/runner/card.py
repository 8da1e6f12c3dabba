"""The parts that time a GPU."""

import contextlib
import dataclasses
import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from report import Figure, Row, Table
from runtimes import CLANG, COMPILERS, FLOOR, GCC, Bench, Driver, Runtime, gangway, stock
from workers import Case, WorkerPool, per_region

REGIONS = {
    **{name: Case(name) for name in ("empty", "resident", "small", "update", "threads", "nowait")},
    **{f"{name}, 4 teams": Case(name, 4) for name in ("resident", "threads", "nowait")},
    **{name: Case(name) for name in ("wide", "wide-resident")},
}
COPY_SIZES = {
    **{f"{1 << (power - 10)} KiB": power for power in (10, 14, 18)},
    **{f"{1 << (power - 20)} MiB": power for power in (20, 22, 24, 26, 28)},
    "1 GiB": 30,
}
RATED_COPY = "256 MiB"
# The compilers' own kernels for `empty`, as their runtimes launch them and at their smallest.
REPLAYS = {
    "GCC 14's, 8 warps": (GCC, Case("gcc-kernel", 8)),
    "GCC 14's, 1 warp": (GCC, Case("gcc-kernel", 1)),
    "Clang 19's, 128 threads": (CLANG, Case("clang-kernel", 128)),
}
SHAPE = "{blocks} x {threads}"
FLOOR_CASES = re.compile(r"empty|resident|small|update|triad|(up|down)load-.*")


def has_case(case: Case) -> Callable[[Runtime], bool]:
    has_floor = FLOOR_CASES.fullmatch(case.name) and case != Case("resident", 4)
    return lambda runtime: bool(runtime.compiler or has_floor)


class Card:
    """The first device of the machine's driver, or the software device at small sizes."""

    def __init__(self, bench: Bench, is_simulated: bool, processes: contextlib.ExitStack):
        self.bench, self.report, self.processes = bench, bench.report, processes
        self.is_simulated = is_simulated
        driver = (
            bench.software("cuda")
            if is_simulated
            else Driver("the GPU", wrapper_for_llvm="own-cubins")
        )
        info = json.loads(bench.floor(driver).run("floor", "--describe"))
        module = Path("/proc/driver/nvidia/version")
        found = re.search(r"\b\d+\.\d+[.\d]*", module.read_text()) if module.exists() else None
        found = found or re.search(r"(?<=\.so\.)\d+\.[.\d]+", str(Path(info["library"]).resolve()))
        info["driver"] = found[0] if found and not is_simulated else "unknown"
        self.report.setting["card"] = info
        self.name = info["card"]
        self.description = f"{self.name}, driver {info['driver']} (CUDA {info['cuda']})"
        if is_simulated:
            self.description = f"{self.name}, whose times say nothing about a GPU"
        self.driver = dataclasses.replace(driver, library=Path(info["library"]))
        # A cubin runs on its own architecture, and on later ones with the same first digits.
        built, own = bench.contents["architectures"]["cuda"], info["architecture"]
        if CLANG in bench.compilers and (built[:-1] != own[:-1] or built > own):
            self.report.skipped.append(f"Clang 19 on the GPU: its programs are for {built}")
            bench.compilers.remove(CLANG)
        self.rounds = bench.rounds(7)
        self.seconds = 0.002 if is_simulated else 0.02

    @property
    def runtimes(self) -> list[Runtime]:
        return [*self.bench.runtimes(self.driver), self.bench.floor(self.driver)]

    def start_pool(self, runtimes: list[Runtime]) -> WorkerPool:
        pool = WorkerPool(self.report, runtimes)
        self.processes.callback(pool.close)
        return pool

    @cached_property
    def pool(self) -> WorkerPool:
        return self.start_pool(self.runtimes)

    def table(self, name: str, title: str, rounds: int | None = None, more: str = "") -> Table:
        method = (
            f"Medians of {rounds or self.rounds} rounds in which the runtimes take turns, "
            "with the least and the most in brackets."
        )
        return Table(name, title, self.description, f"{method} {more}".strip())

    def microseconds(self, case: Case) -> Row:
        [answers] = self.pool.take_turns([case], self.rounds, self.seconds, has_case(case))
        return per_region(answers, 1e6)

    def no_slower_than_stock(self, case: str, row: Row, compilers: list[str]) -> None:
        for compiler in compilers:
            subject = f"{case}, {COMPILERS[compiler]}: Gangway's time over stock's"
            ours, theirs = row.get(gangway(compiler)), row.get(stock(compiler))
            self.report.compare(subject, self.name, ours, theirs, at_most=1)

    def regions(self) -> None:
        table = self.table("regions", "Microseconds per warm region")
        for label, case in REGIONS.items():
            if self.bench.wants(label):
                table.rows[label] = self.microseconds(case)
        self.report.add(table)
        if "empty" in table.rows:
            self.judge_empty(table.rows["empty"])
        for name, compiler, least in [("resident", GCC, 3), ("small", GCC, 3), ("small", CLANG, 2)]:
            if compiler in self.bench.compilers and (row := table.rows.get(name)):
                subject = f"{name}, {COMPILERS[compiler]}: stock's time over Gangway's"
                theirs, ours = row.get(stock(compiler)), row.get(gangway(compiler))
                self.report.compare(subject, self.name, theirs, ours, at_least=least)

    def judge_empty(self, row: Row) -> None:
        title = "Microseconds for one launch and one wait by hand, of a compiler's empty kernel"
        table = Table("replays", title, self.description, f"Medians of {self.rounds} rounds.")
        for compiler in self.bench.compilers:
            ours, subject = row.get(gangway(compiler)), f"empty, {COMPILERS[compiler]}: Gangway"
            self.report.compare(f"{subject} over the floor", self.name, ours, row.get(FLOOR), 1.15)
            if compiler == CLANG and not self.bench.contents["has_cubins"]:
                continue
            own = {label: case for label, (maker, case) in REPLAYS.items() if maker == compiler}
            for label, case in own.items():
                [answers] = self.pool.take_turns(
                    [case], self.rounds, self.seconds, lambda runtime: not runtime.compiler
                )
                table.rows[label] = per_region(answers, 1e6)
            replay = table.rows[next(iter(own))].get(FLOOR)
            self.report.compare(f"{subject} over its kernel by hand", self.name, ours, replay)
        self.report.add(table)

    def copies(self) -> None:
        rounds = self.bench.rounds(5)
        table = self.table("copies", "Microseconds per `target update`", rounds, "1 GiB has 3.")
        for memory in ("pageable", "pinned"):
            for text, power in COPY_SIZES.items():
                cases = {
                    f"{way} {text}, {memory}": Case(f"{way}-{memory}", 1 << power, step=1)
                    for way in ("upload", "download")
                    if self.bench.wants(f"{way} {text}, {memory}")
                }
                if not cases or (self.is_simulated and power > 18):
                    continue
                own_rounds = self.bench.rounds(3) if power == 30 else rounds
                found = self.pool.take_turns(list(cases.values()), own_rounds, self.seconds / 2)
                for label, answers in zip(cases, found, strict=True):
                    table.rows[label] = per_region(answers, 1e6)
                    self.no_slower_than_stock(label, table.rows[label], self.bench.compilers)
        self.report.add(table)
        for way in ("upload", "download"):
            self.judge_rate(f"{way} {RATED_COPY}", table)

    def judge_rate(self, copy: str, table: Table) -> None:
        if not (row := table.rows.get(f"{copy}, pageable")):
            return
        kilobytes = Figure([(1 << COPY_SIZES[RATED_COPY]) / 1e3])
        pinned = table.rows.get(f"{copy}, pinned", {}).get(FLOOR)
        for compiler in self.bench.compilers:
            ours = row.get(gangway(compiler))
            subject = f"{copy}, pageable, {COMPILERS[compiler]}: Gangway's"
            self.report.compare(f"{subject} GB/s", self.name, kilobytes, ours, at_least=20)
            subject = f"{subject} rate over the pinned rate by hand"
            self.report.compare(subject, self.name, pinned, ours, at_least=0.8)

    @property
    def loop_cases(self) -> dict[str, Case]:
        doubles, side = (1 << 10, 32) if self.is_simulated else (1 << 25, 1024)
        cases = {
            f"triad of {doubles:,}": Case("triad", doubles, step=1),
            f"jacobi, {side} by {side}": Case("jacobi", side, step=1),
        }
        return {label: case for label, case in cases.items() if self.bench.wants(label)}

    def loops(self) -> None:
        table = self.table("loops", "Microseconds per region of a long loop")
        for label, case in self.loop_cases.items():
            table.rows[label] = self.microseconds(case)
            if case.name == "triad":
                self.no_slower_than_stock("triad", table.rows[label], self.bench.compilers)
        self.report.add(table)

    def mappings(self) -> None:
        table = self.table("mappings", "Microseconds per region on a random one of many mappings")
        count = 100 if self.is_simulated else 100_000
        if self.bench.wants(label := f"scattered over {count:,}"):
            table.rows[label] = self.microseconds(Case("scattered", count))
            clang = [compiler for compiler in self.bench.compilers if compiler == CLANG]
            self.no_slower_than_stock(label, table.rows[label], clang)
        self.report.add(table)

    def kernels(self) -> None:
        """Other processes than those of the other parts, since the events slow each launch."""
        rounds = self.bench.rounds(3)
        more = (
            "Each is the time between events before and after the launch, of which `empty` by hand "
            "shows the least. Then come blocks x threads."
        )
        table = self.table("kernels", "Microseconds in each region's kernel", rounds, more)
        timed = [self.bench.wrapped(each, self.driver, "kernel-timer") for each in self.runtimes]
        pool = self.start_pool(timed)
        labels = ("empty", "resident", "small", "resident, 4 teams", "wide")
        cases = {label: REGIONS[label] for label in labels if self.bench.wants(label)}
        for label, case in (cases | self.loop_cases).items():
            [answers] = pool.take_turns([case], rounds, self.seconds / 2, has_case(case))
            table.rows[label] = {
                name: Figure(figure.samples, remark=SHAPE.format(**answers[name][0]))
                for name, figure in per_region(answers, 1e6, "kernel_seconds").items()
            }
        pool.close()
        self.report.add(table)
