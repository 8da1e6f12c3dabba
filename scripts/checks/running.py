"""Where the checks run, and how they start a command."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

PROJECT = Path(__file__).resolve().parents[2]
BUILD = PROJECT / "build"
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
NOT_FOUND = 127

Command = Sequence[str | Path]
Item = TypeVar("Item")
Value = TypeVar("Value")


def run(
    command: Command,
    variables: Mapping[str, str] | None = None,
    *,
    live: bool = False,
    directory: Path = PROJECT,
    seconds: float | None = None,
) -> tuple[int, str]:
    """The exit status and the output. With `live`, the output goes to the user instead."""
    try:
        done = subprocess.run(
            command,
            cwd=directory,
            env={**os.environ, **(variables or {})},
            stdin=None if live else subprocess.DEVNULL,
            stdout=None if live else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            check=False,
        )
    except OSError as error:
        return NOT_FOUND, f"can't run {command[0]}: {error.strerror}\n"
    except subprocess.TimeoutExpired as error:
        return 1, f"{(error.stdout or b'').decode(errors='replace')}stopped after {seconds} s\n"
    return done.returncode, (done.stdout or b"").decode(errors="replace")


def in_parallel(function: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    pool = ThreadPoolExecutor(JOBS)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
