"""The parts that compare each way of moving data with stock's, on the software devices."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from report import Figure, Row, Table, Target, short
from runtimes import CLANG, COMPILERS, GCC, Bench, Failure, Runtime, gangway, stock
from software import VENDORS

KIB, MIB = 1 << 10, 1 << 20
CALLS, WAITS, THROUGH_HOST, PINS = MEASURES = ("calls", "waits", "KiB through the host", "pins")
DRIVER_CALL = re.compile(r"cu[A-Z]|hsa_(?!queued_)")
Counts = dict[str, float]  # by measure


class Lacking(Exception):
    """The runtime has no such path."""


@dataclass(frozen=True)
class DataPath:
    case: str  # of paths.c
    size: int = 0
    compilers: tuple[str, ...] = (GCC, CLANG)
    vendors: tuple[str, ...] = tuple(VENDORS)
    variables: dict[str, str] = field(default_factory=dict)
    stock_variables: dict[str, str] = field(default_factory=dict)
    warm_up: int = 2
    repeats: int = 2


PATHS = {
    "wide": DataPath("wide"),
    "enter and exit data": DataPath("enter-exit"),
    "update of 64 arrays": DataPath("update-many"),
    "mapper": DataPath("mapper", compilers=(CLANG,)),
    "100 updates": DataPath("hundred-updates", KIB),
    "between GPUs": DataPath("peers", 40 * MIB, variables={"GANGWAY_SIM_DEVICES": "2"}),
    "rectangle": DataPath("rectangle", 32 * KIB),
    "shared allocation": DataPath("shared", MIB, (CLANG,)),
    # LLVM 19 knows an APU by its processor, whose code the software device can't run.
    "zero-copy": DataPath(
        "mapped",
        MIB,
        (CLANG,),
        ("hsa",),
        {"GANGWAY_SIM_APU": "1", "HSA_XNACK": "1"},
        {"OMPX_APU_MAPS": "1"},
    ),
    "OpenACC async": DataPath("openacc", 128 * KIB, (GCC,)),
}
# Gangway's own limits: path, measure, the most, and for which compilers and devices.
LIMITS = [
    ("wide", CALLS, 10, [GCC], VENDORS),
    ("mapper", WAITS, 10, [CLANG], VENDORS),
    ("100 updates", PINS, 0, [GCC, CLANG], ["hsa"]),
    ("between GPUs", THROUGH_HOST, 0, [GCC, CLANG], VENDORS),
    ("zero-copy", THROUGH_HOST, 0, [CLANG], ["hsa"]),
]
LINKS = {
    "slow pageable": "pinned=4GB/s,pageable=400MB/s",
    "slow pinned": "pinned=400MB/s,pageable=4GB/s",
}
LARGE_COPY = DataPath("round-trip", 32 * MIB, warm_up=8)


def run_path(
    bench: Bench, runtime: Runtime, vendor: str, path: DataPath, repeats: int
) -> tuple[float, Counts]:
    """The seconds of one repeat, and the counts of the whole process."""
    file = Path(bench.new_folder()) / "counts"
    variables = path.variables | ({} if runtime.is_gangway else path.stock_variables)
    # Only the first run would link the code, and that would not cancel out.
    runtime = runtime.changed(
        GANGWAY_CACHE_DIR="off", GANGWAY_SIM_CALL_COUNTS=str(file), **variables
    )
    # LLVM's runtime reports a path that fails, and then takes a slower one.
    runtime = replace(runtime, may_print_errors=False)
    arguments = map(str, (path.case, path.size, path.warm_up, repeats))
    output = runtime.run(f"paths-{vendor}", *arguments).strip()
    if output.startswith("can't"):
        raise Lacking(output)
    lines: Counter[str] = Counter()
    for name, count in map(str.split, file.read_text().splitlines()):
        lines[name] += int(count)
    return float(output), {
        CALLS: sum(count for name, count in lines.items() if DRIVER_CALL.match(name)),
        WAITS: lines["waits"],
        THROUGH_HOST: (lines["bytes_to_device"] + lines["bytes_from_device"]) / KIB,
        PINS: lines["host_pins"],
    }


def one_repeat(bench: Bench, runtime: Runtime, vendor: str, path: DataPath) -> tuple[float, Counts]:
    """The faster of two processes' times, and the counts by which the longer exceeds the other."""
    seconds, once = run_path(bench, runtime, vendor, path, path.repeats)
    again, twice = run_path(bench, runtime, vendor, path, 2 * path.repeats)
    counts = {measure: (twice[measure] - once[measure]) / path.repeats for measure in MEASURES}
    return min(seconds, again), counts


def listed(counts: Counts) -> str:
    return " / ".join(short(counts[measure]) for measure in MEASURES)


def count_path(bench: Bench, vendor: str, label: str) -> tuple[Row, dict[str, Counts]]:
    path = PATHS[label]
    row, found = {}, {}
    for runtime in bench.runtimes(bench.software(vendor)):
        try:
            if runtime.compiler in path.compilers:
                counts = found[runtime.name] = one_repeat(bench, runtime, vendor, path)[1]
                row[runtime.name] = Figure([], remark=listed(counts))
            else:
                row[runtime.name] = Figure([], remark="not in this compiler")
        except Lacking as reason:
            row[runtime.name] = Figure([], remark=str(reason))
        except Failure as failure:
            row[runtime.name] = Figure([], remark="failed")
            bench.report.failures.append(f"{label} on {vendor.upper()}, {failure}")
    return row, found


def shortfalls(ours: Counts | None, theirs: Counts | None) -> list[str]:
    if theirs is None:
        return []
    return ["all"] if ours is None else [each for each in MEASURES if ours[each] > theirs[each]]


def count_paths(bench: Bench) -> None:
    for vendor in VENDORS:
        device = bench.software(vendor).name
        method = f"Counted, for one warm repeat. Each cell has {' / '.join(MEASURES)}."
        table = Table(f"paths-{vendor}", "Ways of moving data", device, method)
        found = {}
        for label, path in PATHS.items():
            if not bench.wants(label) or vendor not in path.vendors:
                continue
            row, counts = table.rows[label], found[label] = count_path(bench, vendor, label)
            behind = [
                f"{COMPILERS[compiler]}: {', '.join(measures)}"
                for compiler in bench.compilers
                if (
                    measures := shortfalls(
                        counts.get(gangway(compiler)), counts.get(stock(compiler))
                    )
                )
            ]
            row["Gangway is behind in"] = Figure([], remark="; ".join(behind))
        if not found:
            continue
        bench.report.add(table)
        behind_on = sum(bool(row["Gangway is behind in"].remark) for row in table.rows.values())
        subject = "paths on which Gangway is behind stock"
        bench.report.targets.append(Target(subject, device, behind_on, at_most=0))
        for label, measure, most, compilers, vendors in LIMITS:
            for compiler in compilers:
                if label in found and vendor in vendors and compiler in bench.compilers:
                    value = found[label].get(gangway(compiler), {}).get(measure)
                    subject = f"{label}, {COMPILERS[compiler]}: Gangway's {measure}"
                    bench.report.targets.append(Target(subject, device, value, at_most=most))


def model_large_copies(bench: Bench) -> None:
    links = "; ".join(f"{label} is `{link}`" for label, link in LINKS.items())
    method = (
        f"Modelled, not measured: {links}. The host's own copying is real, and adds to it. "
        f"After each time come {' / '.join(MEASURES)}."
    )
    title = f"Milliseconds for {LARGE_COPY.size // MIB} MiB of pageable memory to go up and back"
    table = Table("large-copies", title, "the software devices, with a modelled link", method)
    for vendor in VENDORS:
        for name, link in LINKS.items():
            if not bench.wants(label := f"{vendor.upper()}, {name}"):
                continue
            row = table.rows[label] = {}
            for runtime in bench.runtimes(bench.software(vendor, GANGWAY_SIM_LINK=link)):
                seconds, counts = one_repeat(bench, runtime, vendor, LARGE_COPY)
                row[runtime.name] = Figure([1e3 * seconds], remark=listed(counts))
            for compiler in bench.compilers:
                subject = f"{label}, {COMPILERS[compiler]}: Gangway's time over stock's"
                ours, theirs = row.get(gangway(compiler)), row.get(stock(compiler))
                # Where both take the driver's path, only noise parts them.
                bench.report.compare(subject, "a model", ours, theirs, at_most=1.1)
    bench.report.add(table)
