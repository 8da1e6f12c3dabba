"""The differential test. docs/internals/differential.md describes it."""

import argparse
import os
import shlex
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
sys.path += [str(PROJECT / "lit-tests/harness"), "/usr/lib/llvm-19/build/utils/lit"]
from columns import Column  # noqa: E402
from compilers import NAMES, find_compiler  # noqa: E402
from runs import BATCH, Interpreter, SetUpError, check_batch  # noqa: E402


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev differential",
        description="Runs random programs under Gangway and under the compiler's own runtime, "
        "and compares both with a model.",
    )
    add = parser.add_argument
    add("programs", nargs="?", type=natural, default=2000, help="for each column; default: 2000")
    add("--seed", type=natural, default=0, help="of the first program; default: 0")
    compilers = [name for name in NAMES if not name.startswith("flang") and name != "clang22"]
    add("--compiler", action="append", choices=compilers, help="default: gcc14 and clang19")
    add("--vendor", action="append", choices=["cuda", "hsa"], help="default: both")
    add("--build", type=Path, default=PROJECT / "build", help="an existing build; default: build")
    options = parser.parse_args()
    if options.programs == 0:
        parser.error("it takes at least one program")
    return options


def interpreters_for(options: argparse.Namespace) -> list[Interpreter]:
    build = options.build.resolve()
    gangway = build / "bin/gangway"
    if not gangway.exists():
        raise SetUpError(f"{gangway} is missing: run ./dev build")
    interpreters = []
    for compiler in map(find_compiler, dict.fromkeys(options.compiler or ["gcc14", "clang19"])):
        if compiler.missing:
            raise SetUpError(compiler.missing)
        for vendor in dict.fromkeys(options.vendor or ["cuda", "hsa"]):
            column = Column(compiler, f"{vendor}-simulator", gangway, "sm_80")
            if "ptx-image" in column.features:
                print(
                    f"{column.name}: left out, since LLVM's runtime needs the CUDA toolkit's cubins"
                )
            else:
                interpreters.append(Interpreter(column, build / "differential" / column.name))
    if not interpreters:
        raise SetUpError("no column is left to run")
    return interpreters


def check_column(pool: Executor, interpreter: Interpreter, options: argparse.Namespace) -> bool:
    """Prints the first failure in full, and the seeds of the rest."""
    began, column = time.monotonic(), interpreter.column
    memory = interpreter.memory_for_stock()
    # A program inherits its process from the earlier ones of its batch, so those run too.
    first, end = options.seed // BATCH * BATCH, options.seed + options.programs
    batches = [range(start, min(start + BATCH, end)) for start in range(first, end, BATCH)]
    jobs = [pool.submit(check_batch, interpreter, seeds, memory) for seeds in batches]
    failed: list[int] = []
    for failure in filter(None, (job.result() for job in jobs)):
        seed, report = failure
        if not failed:
            repeat = f"./dev differential 1 --seed {seed} --compiler {column.compiler.name}"
            repeat += f" --vendor {column.vendor} --build {shlex.quote(str(options.build))}"
            print(f"{column.name}: seed {seed} fails\n{report}\nto repeat it: {repeat}")
        failed.append(seed)
    verdict = f"these seeds fail: {' '.join(map(str, failed))}" if failed else "all agree"
    print(f"{column.name}: {end - first} programs in {time.monotonic() - began:.0f} s; {verdict}")
    return not failed


def main() -> int:
    options = read_options()
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    pool = ProcessPoolExecutor(workers)
    try:
        interpreters = interpreters_for(options)
        list(pool.map(Interpreter.build, interpreters))
        passed = [check_column(pool, interpreter, options) for interpreter in interpreters]
    except (SetUpError, ValueError) as error:
        print(f"dev: error: {error}", file=sys.stderr)
        return 2
    finally:
        pool.shutdown(cancel_futures=True)
    if all(passed):
        print(f"Gangway, the stock runtime and the model agree in {len(passed)} columns")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
