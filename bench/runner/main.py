"""Times Gangway beside the stock runtimes, and prints Markdown tables.

It fails on a wrong result or a run on the host, never on a time. docs/performance.md has the rest.
"""

import argparse
import contextlib
import datetime
import functools
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from card import Card
from overhead import time_overhead, watch_memory
from paths import count_paths, model_large_copies
from plain_loops import count_loops, time_loops
from report import Report
from runtimes import CLANG, COMPILERS, GCC, Bench, Failure, Variant
from software import count_calls, count_links, model_overlap, time_interpreters
from start import time_start

# In the order in which they run. `mappings` leaves its mappings behind.
CARD_PARTS: dict[str, Callable[[Card], None]] = {
    "regions": Card.regions,
    "copies": Card.copies,
    "loops": Card.loops,
    "mappings": Card.mappings,
    "kernels": Card.kernels,
    "start": time_start,
    "loop-times": time_loops,
}
HOST_PARTS: dict[str, Callable[[Bench], None]] = {
    "overhead": time_overhead,
    "memory": watch_memory,
    "links": count_links,
    "overlap": model_overlap,
    "calls": count_calls,
    "paths": count_paths,
    "large-copies": model_large_copies,
    "loop-counts": count_loops,
    "interpreters": time_interpreters,
}
NEED_SOFTWARE_PROGRAMS = ["calls", "paths", "large-copies", "interpreters"]
GROUPS = {
    "gpu": list(CARD_PARTS),
    "no-gpu": list(HOST_PARTS),
    "optimize": ["loop-counts", "loop-times"],
}


def variant_from(text: str) -> Variant:
    label, *settings = text.split(",")
    folders = [Path(setting).resolve() for setting in settings if "=" not in setting]
    if not settings or any(not (folder / "libgangway.so").exists() for folder in folders):
        raise argparse.ArgumentTypeError("expected a label, then a lib folder or VARIABLE=VALUE")
    variables = dict(setting.split("=", 1) for setting in settings if "=" in setting)
    return Variant(label, folders[0] if folders else None, variables)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    names = [*GROUPS, *CARD_PARTS, *HOST_PARTS]
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(names)}")
    parser.add_argument("--cases", default="", metavar="REGEX", help="only the rows that match")
    parser.add_argument("--compiler", choices=list(COMPILERS), help="only its programs")
    parser.add_argument("--rounds", type=int, metavar="N", help="in place of each part's own")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample there")
    parser.add_argument(
        "--beside",
        type=variant_from,
        action="append",
        default=[],
        metavar="LABEL,SETTING...",
        help="also time a Gangway with another lib folder, or with VARIABLE=VALUE",
    )
    parser.add_argument(
        "--simulate", action="store_true", help="try the GPU's parts on the software device"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part '{unknown.pop()}'; choose from {', '.join(names)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds needs a positive number")
    if options.json and not os.access(options.json.parent, os.W_OK):
        parser.error(f"can't write {options.json}")
    try:
        options.cases = re.compile(options.cases)
    except re.error as error:
        parser.error(f"--cases: {error}")
    return options


def describe_host() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else 'unknown'}, {cores} cores, load {os.getloadavg()[0]:.1f}"


def run_parts(bench: Bench, options: argparse.Namespace) -> None:
    named = [part for name in options.parts for part in GROUPS.get(name, [name])]
    seconds = bench.report.setting["seconds_by_part"] = {}

    def run(name: str, part: Callable[[], None]) -> None:
        start = time.monotonic()
        try:
            part()
        except Failure as failure:
            bench.report.failures.append(f"{name}, {failure}")
        seconds[name] = round(time.monotonic() - start, 1)
        if options.json:
            options.json.write_text(json.dumps(bench.report.as_json(), indent=1) + "\n")

    for name, host_part in HOST_PARTS.items():
        if named and name not in named:
            continue
        if name in NEED_SOFTWARE_PROGRAMS and not (bench.home / GCC / "regions-hsa").exists():
            bench.report.skipped.append(f"{name}: only `./dev bench` builds its programs")
        else:
            run(name, functools.partial(host_part, bench))
    if not (card_parts := [name for name in CARD_PARTS if name in named or not named]):
        return
    with contextlib.ExitStack() as processes:
        try:
            card = Card(bench, options.simulate, processes)
        except Failure as failure:
            list_of = bench.report.failures if named else bench.report.skipped
            list_of.append(f"{', '.join(card_parts)}: there is no usable GPU ({failure})")
            return
        for name in card_parts:
            run(name, functools.partial(CARD_PARTS[name], card))


def main() -> int:
    options = read_options()
    home = Path(__file__).resolve().parent.parent
    if not (home / "contents.json").exists():
        sys.exit("bench: this is the source; `./dev bench` builds the programs and runs it")
    compilers = [options.compiler] if options.compiler else list(COMPILERS)
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC")
    report = Report({"date": now, "host": describe_host()})
    with tempfile.TemporaryDirectory(prefix="gangway-bench.") as scratch:
        bench = Bench(
            home, Path(scratch), report, compilers, options.beside, options.cases, options.rounds
        )
        report.setting |= bench.contents
        versions = ", ".join(bench.contents["compilers"])
        print(f"Gangway {bench.contents['gangway']}; {versions}; {now}.")
        print(f"Host: {report.setting['host']}.\n", flush=True)
        if CLANG in compilers and not bench.contents["has_cubins"]:
            report.skipped.append("stock Clang 19: its programs need a CUDA toolkit to build")
        run_parts(bench, options)
    if not report.tables and not report.failures:
        report.failures.append("no case of those parts was run")
    print(report.conclusion())
    if options.json:
        options.json.write_text(json.dumps(report.as_json(), indent=1) + "\n")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
