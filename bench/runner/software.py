"""The parts that run on the software devices."""

import contextlib
import dataclasses
import re
import resource
from collections import defaultdict
from pathlib import Path

from overhead import SIX
from report import Figure, Table
from runtimes import CLANG, COMPILERS, GCC, Bench, Failure, Runtime, gangway, stock
from workers import Case, WorkerPool, per_region

VENDORS = ["cuda", "hsa"]
MODEL = "the software CUDA device, which here skips each kernel and lets it take 1 ms"


def calls_and_waits(runtime: Runtime, vendor: str, case: Case) -> Figure:
    program = runtime.command(f"regions-{vendor}")
    counter = runtime.changed(TEAMS=str(case.size or ""))
    calls, waits = counter.run_command("./count-calls", program, case.name, "env").split()
    return Figure([round(float(calls), 1)], remark=f"{round(float(waits), 1):g}")


def count_calls(bench: Bench) -> None:
    for vendor in VENDORS:
        driver = bench.software(vendor)
        method = "Each cell has the calls, then the waits."
        table = Table(f"calls-{vendor}", "Driver calls per warm region", driver.name, method)
        for name in filter(bench.wants, SIX):
            table.rows[name] = {
                runtime.name: calls_and_waits(runtime, vendor, Case(name))
                for runtime in bench.runtimes(driver)
            }
        bench.report.add(table)


def model_overlap(bench: Bench) -> None:
    rounds = bench.rounds(9)
    method = (
        f"Modelled, not measured. Each region has 4 teams. The fastest of {rounds} rounds in which "
        "the runtimes take turns, with the median in brackets, and then the driver calls."
    )
    table = Table("overlap", "Microseconds per region when kernels may overlap", MODEL, method)
    runtimes = bench.runtimes(bench.software("cuda", GANGWAY_SIM_KERNEL_TIME="1ms"))
    with contextlib.closing(WorkerPool(bench.report, runtimes, "--junk-results")) as pool:
        for name in filter(bench.wants, ("resident", "threads", "nowait")):
            [answers] = pool.take_turns([Case(name, 4)], rounds, 0.03)
            row = table.rows[name] = per_region(answers, 1e6, fastest=True)
            calls = {
                runtime.name: calls_and_waits(runtime, "cuda", Case(name, 4))
                for runtime in runtimes
                if runtime.name in row
            }
            for column, figure in calls.items():
                row[column] = dataclasses.replace(row[column], remark=f"{figure.value:g}")
            for compiler in bench.compilers if name != "resident" else []:
                ours, subject = gangway(compiler), f"{name}, {COMPILERS[compiler]}: Gangway's"
                leasts = {GCC: 3 if name == "threads" else 4} if compiler == GCC else {}
                for rival, least in (leasts | {CLANG: 0.9}).items():
                    measure = f"{subject} throughput over stock {COMPILERS[rival]}'s"
                    theirs = row.get(stock(rival))
                    bench.report.compare(measure, "a model", theirs, row.get(ours), at_least=least)
                measure = f"{subject} driver calls over regions"
                bench.report.compare(measure, "a model", calls.get(ours), Figure([1]), at_most=8)
    bench.report.add(table)


def count_links(bench: Bench) -> None:
    driver = bench.software("cuda")
    method = "Two runs of a program with one empty region, the first with an empty cache."
    table = Table("links", "PTX texts handed to the driver's linker", driver.name, method)
    for runtime in bench.runtimes(driver):
        if runtime.compiler != GCC:
            continue
        cache, counts = bench.new_folder(), Path(bench.new_folder()) / "counts"
        runtime = runtime.changed(GANGWAY_CACHE_DIR=cache, GANGWAY_SIM_CALL_COUNTS=str(counts))
        row = table.rows[runtime.name] = {}
        for start in ("Cold", "Warm"):
            runtime.run("start-up")
            found = re.findall(r"(?m)^cuLinkAddData\w* (\d+)$", counts.read_text())
            row[start] = Figure([sum(map(int, found))])
        if runtime.is_gangway:
            subject = f"texts linked, {runtime.name}: a warm start over a cold one"
            bench.report.compare(subject, driver.name, row["Warm"], row["Cold"], at_most=0)
    bench.report.add(table)


def jacobi(runtime: Runtime, vendor: str, place: str) -> tuple[str, float, float]:
    """The example's result, its own time for the sweeps, and the CPU time of the whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = runtime.run(f"jacobi-{vendor}", "256", "100")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    fields = dict(line.split(": ", 1) for line in output.splitlines())
    if fields["ran on"] != place:
        raise Failure(f"{runtime.name}: Jacobi ran on the {fields['ran on']}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return fields["result"], float(fields["time"].removesuffix(" s")), cpu


def time_interpreters(bench: Bench) -> None:
    rounds = bench.rounds(3)
    method = (
        f"The fastest of {rounds} rounds in which host and device take turns, with the median in "
        "brackets. The host runs thrice in each. Only the CPU time includes start-up."
    )
    title = "Seconds for 100 sweeps of `examples/jacobi.c`, 256 by 256"
    table = Table("jacobi", title, "the software devices", method)
    for vendor in VENDORS:
        driver = bench.software(vendor)
        for runtime in bench.runtimes(driver):
            label = f"{vendor.upper()}, {runtime.name}"
            if not runtime.is_gangway or not bench.wants(label):
                continue
            one = dict.fromkeys(("OMP_NUM_THREADS", "OMP_NUM_TEAMS", "OMP_TEAMS_THREAD_LIMIT"), "1")
            host = runtime.changed(OMP_TARGET_OFFLOAD="disabled", **one)
            samples = defaultdict(list)
            for _ in range(rounds):
                for _ in range(3):
                    expected, seconds, _ = jacobi(host, vendor, "host")
                    samples["One host thread"].append(seconds)
                result, seconds, cpu = jacobi(runtime, vendor, "device")
                if result != expected:
                    raise Failure(f"{label}: Jacobi gave '{result}', and on the host '{expected}'")
                samples["Software device"].append(seconds)
                samples["Its CPU time"].append(cpu)
                checked = runtime.changed(GANGWAY_SIM_CHECK="1")
                samples["With --check"].append(jacobi(checked, vendor, "device")[1])
            row = table.rows[label] = {name: Figure(own, True) for name, own in samples.items()}
            subject = f"jacobi, {runtime.name}: time over one host thread's"
            device, alone = row["Software device"], row["One host thread"]
            bench.report.compare(subject, driver.name, device, alone, at_most=150)
            subject = f"jacobi, {runtime.name}: time with --check over that without"
            bench.report.compare(subject, driver.name, row["With --check"], device, at_most=3)
    bench.report.add(table)
