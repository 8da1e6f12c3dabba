"""The parts that compare GCC's kernels on CUDA with and without `--optimize`."""

import contextlib
import dataclasses
from pathlib import Path

from card import Card
from report import Figure, Report, Row, Table
from runtimes import FLOOR, GCC, Bench, Driver, Failure, Runtime, gangway, stock
from workers import Case, Worker, WorkerPool, per_region

LOOPS = ["triad", "dot", "stencil", "jacobi", "reductions", "libm"]
OPTIMIZED = f"{gangway(GCC)} --optimize"
# The sides of the squares. Three of the largest are several times as large as a GPU's cache.
COUNTED_SIDE, TIMED_SIDE, SIMULATED_SIDE = 256, 4096, 33
COUNTS = {
    "warp_instructions": "Warp instructions",
    "memory_sectors": "32-byte sectors of global memory",
    "device_mallocs": "Calls of the device's `malloc`",
    "system_fences": "System-wide fences",
}


def cases_for(bench: Bench, side: int) -> dict[str, Case]:
    cases = {f"plain {name}, {side} by {side}": Case(f"plain-{name}", side, 1) for name in LOOPS}
    return {label: case for label, case in cases.items() if bench.wants(label)}


def gcc_runtimes(bench: Bench, driver: Driver) -> list[Runtime]:
    """Stock, each Gangway, and last the usual Gangway with `--optimize`."""
    found = {
        runtime.name: dataclasses.replace(runtime, server="plain-loops")
        for runtime in bench.runtimes(driver)
        if runtime.compiler == GCC
    }
    optimized = found[gangway(GCC)].changed(GANGWAY_OPTIMIZE="1")
    # A Gangway that can't rewrite an image warns, and runs the code as it is.
    found[OPTIMIZED] = dataclasses.replace(optimized, name=OPTIMIZED, may_warn=False)
    return [found.pop(stock(GCC)), *found.values()]


def counts_of_process(bench: Bench, runtime: Runtime, case: Case, regions: int) -> dict[str, int]:
    file = Path(bench.new_folder()) / "counts"
    with contextlib.closing(Worker(runtime.changed(GANGWAY_SIM_CALL_COUNTS=str(file)))) as worker:
        worker.measure(case, regions)
        worker.finish()
    counts = {name: int(count) for name, count in map(str.split, file.read_text().splitlines())}
    if missing := COUNTS.keys() - counts.keys():
        raise Failure(f"{runtime.name}: the software device wrote no {min(missing)}")
    return counts


def judge_counts(report: Report, label: str, device: str, rows: dict[str, Row]) -> None:
    row, subject = rows["warp_instructions"], f"{label}: stock's instructions over --optimize's"
    report.compare(subject, device, row.get(stock(GCC)), row.get(OPTIMIZED), at_least=10)
    row, subject = rows["memory_sectors"], f"{label}: --optimize's sectors over stock's"
    report.compare(subject, device, row.get(OPTIMIZED), row.get(stock(GCC)), at_most=1)


def count_loops(bench: Bench) -> None:
    if GCC not in bench.compilers:
        return
    driver = bench.software("cuda")
    method = "Counted in the PTX as it is interpreted. These are not times, and no GPU took part."
    tables = {
        name: Table(name.replace("_", "-"), f"{title} per region", driver.name, method)
        for name, title in COUNTS.items()
    }
    runtimes = gcc_runtimes(bench, driver)
    for label, case in cases_for(bench, COUNTED_SIDE).items():
        rows = {name: table.rows.setdefault(label, {}) for name, table in tables.items()}
        for runtime in runtimes:
            try:
                one, two = (counts_of_process(bench, runtime, case, regions) for regions in (1, 2))
            except Failure as failure:
                bench.report.failures.append(f"{label}, {failure}")
                continue
            for name, row in rows.items():
                row[runtime.name] = Figure([two[name] - one[name]])
        judge_counts(bench.report, label, driver.name, rows)
    for table in tables.values():
        bench.report.add(table)


def time_loops(card: Card) -> None:
    bench = card.bench
    cases = cases_for(bench, SIMULATED_SIDE if card.is_simulated else TIMED_SIDE)
    if GCC not in bench.compilers or not cases:
        return
    table = card.table("loop-times", "Microseconds per region of a plain loop")
    runtimes = [*gcc_runtimes(bench, card.driver), bench.floor(card.driver)]
    with contextlib.closing(WorkerPool(bench.report, runtimes)) as pool:
        for label, case in cases.items():
            [answers] = pool.take_turns([case], card.rounds, card.seconds)
            row = table.rows[label] = per_region(answers, 1e6)
            ours, subject = row.get(OPTIMIZED), f"{label}: stock's time over --optimize's"
            bench.report.compare(subject, card.name, row.get(stock(GCC)), ours, at_least=1)
            subject = f"{label}: the time by hand over --optimize's"
            least = 0.6 if case.name == "plain-triad" else None
            bench.report.compare(subject, card.name, row.get(FLOOR), ours, at_least=least)
    bench.report.add(table)
