"""How long a program with one empty region takes, by the state of the two caches of linked PTX."""

import contextlib
import time
from collections import defaultdict

from card import Card
from report import Figure
from runtimes import FLOOR, GCC, Failure, Runtime, gangway, stock
from workers import WorkerPool


def time_start(card: Card) -> None:
    bench = card.bench
    rounds = bench.rounds(3)
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def time_run(runtime: Runtime, label: str, driver_cache: str, own_cache: str = "off") -> None:
        runtime = runtime.changed(CUDA_CACHE_PATH=driver_cache, GANGWAY_CACHE_DIR=own_cache)
        start = time.perf_counter()
        try:
            runtime.run("start-up", "--describe")
        except Failure as failure:
            bench.report.failures.append(f"start, {failure}")
            return
        column = "Driver's cache " + ("warm" if driver_cache in warm_folders else "empty")
        samples[runtime.name + label][column].append(time.perf_counter() - start)

    runtimes = {runtime.name: runtime for runtime in card.runtimes if bench.wants("start")}
    ours, theirs = runtimes.get(gangway(GCC)), runtimes.get(stock(GCC))
    others = [runtime for runtime in runtimes.values() if runtime.compiler != GCC]
    shared = bench.floor(card.driver).variables["CUDA_CACHE_PATH"]
    warm_folders = {shared}
    # Another process holds the GPU open, as persistence mode does.
    with contextlib.closing(WorkerPool(bench.report, [runtimes[FLOOR]] if runtimes else [])):
        for turn in range(rounds):
            if ours and theirs:
                # Each of these compiles all the PTX, which takes seconds, and so warms its caches.
                if turn % 3 == 0:
                    of_stock, of_off, of_empty, own = (bench.new_folder() for _ in range(4))
                    time_run(ours, ", its cache empty", of_empty, own)
                    time_run(ours, ", its cache off", of_off)
                    time_run(theirs, "", of_stock)
                    warm_folders |= {of_stock, of_off, of_empty}
                time_run(ours, ", its cache warm", bench.new_folder(), own)
                time_run(ours, ", its cache warm", of_empty, own)
                time_run(ours, ", its cache empty", of_empty, bench.new_folder())
                time_run(ours, ", its cache off", of_off)
                time_run(theirs, "", of_stock)
            for runtime in others:
                time_run(runtime, "", shared)

    more = "A start that finds both caches empty is timed in every third round."
    table = card.table("start", "Seconds for a program with one empty region", rounds, more)
    for label, columns in samples.items():
        table.rows[label] = {column: Figure(own) for column, own in columns.items()}
    bench.report.add(table)
    if ours:
        warm = table.rows.get(f"{ours.name}, its cache warm", {}).get("Driver's cache warm")
        usual = table.rows.get(stock(GCC), {}).get("Driver's cache warm")
        bench.report.compare("warm start, GCC 14: Gangway over stock", card.name, warm, usual)
