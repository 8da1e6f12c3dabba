"""The parts that run on the driver whose calls only count and return."""

import contextlib
import dataclasses
import math

from report import Figure, Row, Table, short
from runtimes import CLANG, COMPILERS, GCC, Bench, Driver, Runtime, gangway, stock
from workers import Answer, Case, WorkerPool, Worker, per_region

DRIVER = "the counting driver"
SIX = ["empty", "resident", "small", "update", "threads", "nowait"]
SCATTERED = "scattered over 100,000"
CASES = {name: Case(name) for name in (*SIX, "wide", "wide-resident")}
CASES[SCATTERED] = Case("scattered", 100_000)
WHOLE, OWN = "whole time", "time above doing nothing"
TARGETS: dict[tuple[str, str], tuple[str, float]] = {
    **{(CLANG, label): (OWN, 0.5) for label in CASES if label != "nowait"},
    (CLANG, SCATTERED): (WHOLE, 1),
}
MOST_DEFERRED = 8000
MEMORY = {
    "Heap bytes in use": "heap_bytes",
    "Resident bytes": "resident_bytes",
    "Pinned bytes": "pinned_bytes",
    "Device bytes": "device_bytes",
    "Streams and events": "handles",
}


def idle(compiler: str) -> str:
    return f"{COMPILERS[compiler]}: nothing"


def runtimes_of(bench: Bench) -> list[Runtime]:
    # Threads that spin while they wait would add to the CPU time.
    driver = Driver(DRIVER, (bench.home / "drivers/counting",), {"OMP_WAIT_POLICY": "passive"})
    found = []
    for runtime in bench.runtimes(driver):
        # That driver reads a kernel's needs only from a cubin.
        if runtime.compiler == GCC or bench.contents["has_cubins"]:
            # What that driver has linked is of no use to another.
            found.append(runtime.changed(GANGWAY_CACHE_DIR="off"))
        if runtime.compiler and runtime.name == stock(runtime.compiler):
            nothing = runtime.changed(bench.home / "drivers/idle")
            found.append(dataclasses.replace(nothing, name=idle(runtime.compiler)))
    return found


def compare_times(bench: Bench, label: str, row: Row, compiler: str) -> None:
    ours, theirs, nothing = (row.get(name(compiler)) for name in (gangway, stock, idle))
    measure, limit = TARGETS.get((compiler, label), (WHOLE, None))
    if measure == OWN and ours and theirs and nothing:
        ours, theirs = (Figure([each.value - nothing.value], True) for each in (ours, theirs))
    elif measure == OWN:
        ours = None
    subject = f"{label}, {COMPILERS[compiler]}: Gangway's {measure} over stock's"
    bench.report.compare(subject, DRIVER, ours, theirs, limit)


def time_overhead(bench: Bench) -> None:
    rounds = bench.rounds(21)
    method = (
        f"The process's CPU time in the fastest of {rounds} rounds in which the runtimes take "
        "turns, with the median in brackets, and then the driver calls."
    )
    table = Table("overhead", "Nanoseconds of host time per warm region", DRIVER, method)
    with contextlib.closing(WorkerPool(bench.report, runtimes_of(bench), "--junk-results")) as pool:
        for label, case in CASES.items():
            if not bench.wants(label):
                continue
            # Waking other threads takes long beside a short round.
            seconds = 0.01 if label in ("threads", "nowait") else 0.002
            [answers] = pool.take_turns([case], rounds, seconds)
            row = table.rows[label] = per_region(answers, 1e9, "cpu_seconds", fastest=True)
            for name, (answer, *_) in answers.items():
                if "calls" in answer:
                    calls = short(round(answer["calls"] / answer["count"], 1))
                    row[name] = dataclasses.replace(row[name], remark=calls)
            for compiler in bench.compilers:
                compare_times(bench, label, row, compiler)
    bench.report.add(table)


def after_regions(worker: Worker, regions: int) -> Answer:
    # Where cores are few, libomp's helper threads take a time slice for each batch.
    deferred = min(regions // len(SIX), MOST_DEFERRED)
    for name in SIX:
        count = deferred if name == "nowait" else (regions - deferred) / (len(SIX) - 1)
        answer = worker.measure(Case(name), math.ceil(count / 8) * 8)
    return answer


def watch_memory(bench: Bench) -> None:
    method = (
        f"The six small cases have equal shares, but `nowait` at most {MOST_DEFERRED:,}. The first "
        "waits take 0.5 ms, so that kernels overlap from the start, as they do on a GPU."
    )
    table = Table("memory", "Gangway's memory after many regions", DRIVER, method)
    table.rows = {label: {} for label in MEMORY}
    few, many = 1000, 1_000_000
    for runtime in runtimes_of(bench):
        if not runtime.is_gangway:
            continue
        meeting = runtime.changed(BENCH_SLOW_WAITS="2000")
        with contextlib.closing(Worker(meeting, "--junk-results")) as worker:
            answers = {count: after_regions(worker, count) for count in (few, many)}
        for label, field in MEMORY.items():
            for count, answer in answers.items():
                table.rows[label][f"{runtime.name}, {count:,}"] = Figure([answer[field]])
            # A pool may still fill as threads happen to meet. A leak in any case would be far more.
            gain = Figure([answers[many][field] - answers[few][field]])
            limit = 0.0001 if field == "handles" else 0.1
            subject = f"{label.lower()}, {runtime.name}: gain per region, over a million"
            bench.report.compare(subject, DRIVER, gain, Figure([many]), limit)
    bench.report.add(table)
