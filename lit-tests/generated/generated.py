"""`./dev generated`. docs/internals/generated.md describes it."""

import argparse
import functools
import os
import resource
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "lit-tests/harness"))
from columns import Column  # noqa: E402
from comparison import Failure, Findings, check  # noqa: E402
from compilers import find_compiler  # noqa: E402
from executables import HERE, Executable, Region  # noqa: E402
from seeds import batches  # noqa: E402

COMPILERS = ["gcc12", "gcc14", "gcc16"]
# Among fewer programs, the share that is rewritten is a matter of chance.
LEAST_FOR_A_SHARE = 200
FULL_REPORTS = 3
# As in scripts/checks/main.py.
SKIP_STATUS = 77


def natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number")
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev generated",
        description="Runs random OpenMP programs with --optimize on the software CUDA device, "
        "and compares each with its run on the host.",
    )
    add = parser.add_argument
    add("programs", nargs="?", type=natural, default=2000, help="in all; default: 2000")
    add("--seed", type=natural, default=0, help="of the first program; default: 0")
    add("--compiler", action="append", choices=COMPILERS, help="default: all three, in turn")
    add("--build", type=Path, default=PROJECT / "build", help="an existing build; default: build")
    add("--output", type=Path, help="the folder for executables; default: BUILD/generated")
    exclusive = parser.add_mutually_exclusive_group().add_argument
    exclusive("--ptxas", action="store_true", help="also compile each rewritten text with ptxas")
    exclusive("--no-optimize", action="store_true", help="test only the generator and GCC")
    options = parser.parse_args()
    if options.programs == 0:
        parser.error("it takes at least one program")
    options.output = (options.output or options.build / "generated").resolve()
    options.mode = "gangway" if options.no_optimize else "optimize"
    return options


def find_ptxas() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    return shutil.which("ptxas", path=toolkit / "bin") or shutil.which("ptxas")


def executables_for(options: argparse.Namespace) -> list[Executable]:
    gangway = options.build.resolve() / "bin/gangway"
    if not gangway.exists():
        raise ValueError(f"{gangway} is missing: run ./dev build")
    compilers = [find_compiler(name) for name in dict.fromkeys(options.compiler or COMPILERS)]
    for compiler in compilers:
        if compiler.missing:
            raise ValueError(compiler.missing)
    executables = []
    for batch in batches(options.seed, options.programs):
        compiler = compilers[batch.number % len(compilers)]
        folder = options.output / f"{compiler.name}-{batch.seeds[0]}-{batch.seeds[-1]}"
        executables.append(
            Executable(batch, Column(compiler, "cuda-simulator", gangway, ""), folder)
        )
    return executables


def build_driver(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    driver = folder / "driver.o"
    if subprocess.run(["gcc", "-O1", "-fPIC", "-c", HERE / "driver.c", "-o", driver]).returncode:
        raise ValueError("driver.c does not compile")
    return driver


def repeat_command(executable: Executable, seeds: range, options: argparse.Namespace) -> str:
    words = ["./dev", "generated", str(len(seeds)), "--seed", str(seeds.start)]
    words += ["--compiler", executable.column.compiler.name, "--build", str(options.build)]
    return shlex.join(words + ["--no-optimize"] * options.no_optimize + ["--ptxas"] * options.ptxas)


def title(executable: Executable) -> str:
    batch = executable.batch
    return f"{executable.column.compiler.name}, {batch.syntax.name}, {batch.level}"


def report(
    executable: Executable, failure: Failure, options: argparse.Namespace, full: bool
) -> None:
    seed = failure.program.seed
    blame = "only with --optimize"
    if failure.fails_as_it_is:
        blame = "without --optimize too, so the fault is GCC's or the generator's"
    print(f"seed {seed} ({title(executable)}) fails {blame}")
    if full:
        print(failure.program.source, end="")
    print(failure.difference)
    print(f"to repeat it: {repeat_command(executable, range(seed, seed + 1), options)}")
    print(f"to run it from the same executable: {executable.command(options.mode, [seed])}\n")


def enough_are_rewritten(regions: list[Region], programs: int) -> bool:
    lean = {region.seed for region in regions if region.is_lean}
    on_lanes = {region.seed for region in regions if region.is_lean and region.uses_all_lanes}
    print(f"of {programs} programs, {len(lean)} have a lean region, {len(on_lanes)} on all lanes")
    if programs >= LEAST_FOR_A_SHARE and 2 * len(on_lanes) < programs:
        print("fewer than half were rewritten to use all lanes")
        return False
    return True


def run_all(options: argparse.Namespace, ptxas: str | None) -> bool:
    executables, driver = executables_for(options), build_driver(options.output)
    job = functools.partial(check, driver=driver, mode=options.mode, ptxas=ptxas)
    workers = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    pool, everything = ThreadPoolExecutor(workers), Findings()
    try:
        for executable, findings in zip(executables, pool.map(job, executables), strict=True):
            for failure in findings.failures:
                report(executable, failure, options, len(everything.failures) < FULL_REPORTS)
                everything.failures.append(failure)
            if findings.error:
                everything.error = findings.error
                print(f"{executable.path} ({title(executable)}) fails:\n{findings.error.strip()}")
                print(
                    f"to repeat it: {repeat_command(executable, executable.batch.seeds, options)}\n"
                )
            everything.regions += findings.regions
    finally:
        pool.shutdown(cancel_futures=True)
    are_enough = options.no_optimize or enough_are_rewritten(everything.regions, options.programs)
    if everything.failures:
        print("these seeds fail:", *(failure.program.seed for failure in everything.failures))
    if everything.failures or everything.error or not are_enough:
        return False
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{options.programs} programs agree with their host runs ({seconds:.0f} s of CPU time)")
    return True


def main() -> int:
    options = read_options()
    ptxas = find_ptxas() if options.ptxas else None
    if options.ptxas and not ptxas:
        print("ptxas is missing: install the CUDA toolkit, or set CUDA_HOME")
        return SKIP_STATUS
    try:
        return 0 if run_all(options, ptxas) else 1
    except ValueError as error:
        print(f"dev: error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
