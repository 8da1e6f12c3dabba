"""The command line of `./dev libgomp-tests`, which lit's configuration reads again."""

import argparse
import os
import re
from collections.abc import Callable
from pathlib import Path

from expectations import CHOICES

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]


def some_of(known: list[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if not set(text.split(",")) <= set(known):
            raise argparse.ArgumentTypeError(f"'{text}' is not a list of {', '.join(known)}")
        return list(dict.fromkeys(text.split(",")))

    return names


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number")
    return int(text)


def shard(text: str) -> slice:
    numbers = re.fullmatch(r"(\d+)/(\d+)", text)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not K/N with K from 1 to N")
    return slice(int(numbers[1]) - 1, None, int(numbers[2]))


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from error


def schedule(text: str) -> str:
    if not re.fullmatch(r"late|random:\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is neither late nor random:SEED")
    return text


def path(text: str) -> Path:
    return Path(text).resolve()


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev libgomp-tests", description="Runs GCC's offloading tests on a software device."
    )
    add = parser.add_argument
    add("patterns", nargs="*", type=pattern, metavar="PATTERN", help="to find in FOLDER/FILE")
    for name, usual in ("compilers", "gcc14"), ("devices", "cuda"), ("modes", "gangway"):
        known = CHOICES[name]
        add(f"--{name}", type=some_of(known), default=usual, help=f"of {','.join(known)} ({usual})")
    add(
        "--schedule", type=schedule, default="late", help="the device's: late or random:SEED (late)"
    )
    add("--shard", type=shard, default="1/1", metavar="K/N", help="every Nth file, from the Kth")
    add("--resume", action="store_true", help="keep the results that this same build has given")
    add("--failed", action="store_true", help="only the tests that failed when they last ran")
    add("--list", action="store_true", help="read the directives, but build and run nothing")
    add("--seconds", type=positive, default=120, help="the limit for one program (120)")
    cores = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
    add("-j", "--jobs", type=positive, default=cores, help="tests at once (one a core)")
    add("-v", "--verbose", action="store_true", help="print each failure's commands and output")
    add("--build", type=path, default=PROJECT / "build", help="Gangway's build folder (build)")
    add("--output", type=path, help="the folder for results (BUILD/libgomp-tests)")
    add("--report", type=path, help="a file for lit's report, in JSON")
    add("--tests", type=path, help="a GCC source tree to use, in place of Debian's")
    add("--expected", type=path, default=HERE / "expected-failures.toml", help="another list")
    options = parser.parse_intermixed_args(arguments)
    options.output = options.output or options.build / "libgomp-tests"
    return options
