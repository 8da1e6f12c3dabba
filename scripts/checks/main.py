"""The stages of `./dev test`, `lint`, `conformance` and `sanitize`."""

import argparse
import functools
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import lint
import llvm_suite
import sanitizers
import suites
from results import Report, Result, Verdict, from_status
from running import PROJECT, run

# Each part of `./dev test`, in order, with what scripts/setup must provide for it.
NEEDS = {
    "lint": "lint",
    "unit": "unit",
    "lit": "lit",
    "differential": "lit",
    "generated": "lit",
    "libgomp": "lit",
    "kit": "lit",
    "package": "lit",
    "demo": "build",
}
LIBGOMP_COLUMNS = ["gcc14-cuda", "gcc14-hsa", "gcc12-cuda", "gcc16-cuda"]
CONFORMANCE = [
    "lit",
    "versions",
    *(f"llvm-{device}" for device in llvm_suite.DEVICES),
    *LIBGOMP_COLUMNS,
    "generated",
    "source",
]
SKIP_STATUS = 77
# The toolchains that only `./dev conformance` needs, besides GCC 13, 15 and 16.
OTHER_LLVMS = ["clang-16", "clang-18", "clang-21", "clang-22", "flang-19", "flang-21"]

Stage = Callable[[], Iterable[Result]]


def preparation(*command: str) -> Stage:
    """A stage that tests nothing, and so is counted only if it fails."""

    def stage() -> list[Result]:
        result = from_status(" ".join(command), *run(command, live=True))
        return [result] if result.verdict is Verdict.FAILED else []

    return stage


def script(*command: str, seconds: int = suites.HANG_SECONDS) -> Stage:
    """A stage that counts as one test. To be skipped, it prints why and exits with SKIP_STATUS."""

    def stage() -> list[Result]:
        status, output = run(command, seconds=seconds)
        last_line = output.strip().rpartition("\n")[2]
        if status == SKIP_STATUS:
            return [Result(command[0], Verdict.SKIPPED, last_line)]
        if status == 0:
            print(last_line)
        return [from_status(command[0], status, output)]

    return stage


def libgomp_sample() -> list[Result]:
    """About 100 of GCC 14's tests. Those for AMD take longer to build."""
    modes = "--modes=gangway,check"
    on_cuda = suites.libgomp_tests("--shard=5/12", modes)
    return on_cuda + suites.libgomp_tests("--shard=9/40", "--devices=hsa", modes)


def generated_sample() -> list[Result]:
    """NVIDIA's compiler takes longer than the software device, and so gets fewer programs."""
    command = ["./dev", "generated", "--compiler=gcc12", "--compiler=gcc14", "--build=build"]
    return [*script(*command, "200")(), *script(*command, "20", "--seed=200", "--ptxas")()]


def libgomp_column(name: str) -> list[Result]:
    compiler, device = name.split("-")
    return suites.libgomp_tests(
        f"--compilers={compiler}", f"--devices={device}", "--modes=gangway,optimize,stock"
    )


def test_stages(parts: list[str], toolchains: Path) -> dict[str, Stage]:
    stages = {"set-up": preparation("scripts/setup", *(NEEDS[part] for part in parts))}
    if any(NEEDS[part] == "lit" for part in parts):
        stages["toolchain"] = preparation("scripts/toolchains", "14", "clang-19")
    stages["build"] = preparation("scripts/build", "--strict")
    checks: dict[str, Stage] = {
        "lint": lambda: lint.check([], toolchains),
        "unit": suites.unit_tests,
        "lit": lambda: suites.lit_tests("compilers=gcc12,gcc14,clang19"),
        "differential": script("./dev", "differential", "100", "--build=build"),
        "generated": generated_sample,
        "libgomp": libgomp_sample,
        "kit": script("scripts/hardware-kit-test", "build"),
        "package": script("scripts/package-test", "build"),
        "demo": script("scripts/demo"),
    }
    return stages | {part: checks[part] for part in NEEDS if part in parts}


def lint_stages(paths: list[Path], toolchains: Path) -> dict[str, Stage]:
    return {
        "set-up": preparation("scripts/setup", "lint"),
        "configure": preparation("scripts/build", "--configure"),
        "lint": lambda: lint.check(paths, toolchains),
    }


def conformance_stages(parts: list[str], toolchains: Path) -> dict[str, Stage]:
    others = ",".join(name.replace("-", "") for name in OTHER_LLVMS)
    gccs = ["13", "14", "15", "16"]
    stages = {
        "set-up": preparation("scripts/setup", "unit", "lit"),
        "toolchain": preparation("scripts/toolchains", *gccs, "clang-19", *OTHER_LLVMS),
        "llvm-tests": preparation("scripts/llvm-tests"),
        "build": preparation("scripts/build"),
    }
    checks: dict[str, Stage] = {
        "lit": lambda: suites.lit_tests(
            "compilers=gcc12,gcc14,gcc16,clang19",
            "sweep=whole",
            "optimize=gcc12,gcc14,gcc16",
            "schedule=random:1",
        ),
        "versions": lambda: suites.lit_tests(f"compilers={others}", only="[cf]lang"),
        "generated": script("./dev", "generated", "--build=build", seconds=3600),
        "source": script("scripts/source-test", seconds=3600),
    }
    for device in llvm_suite.DEVICES:
        checks[f"llvm-{device}"] = functools.partial(llvm_suite.check, device, toolchains)
    for column in LIBGOMP_COLUMNS:
        checks[column] = functools.partial(libgomp_column, column)
    return stages | {part: checks[part] for part in CONFORMANCE if part in parts}


def sanitizer_stages(parts: list[str]) -> dict[str, Stage]:
    stages = {
        "set-up": preparation("scripts/setup", "unit", "lit"),
        "toolchain": preparation("scripts/toolchains", "14", "clang-19"),
    }
    return stages | {part: functools.partial(sanitizers.check, part) for part in parts}


def one_of(known: list[str]) -> Callable[[str], str]:
    def part(name: str) -> str:
        if name not in known:
            raise argparse.ArgumentTypeError(
                f"there is no '{name}'; choose from {', '.join(known)}"
            )
        return name

    return part


def project_path(name: str) -> Path:
    path = Path(name).resolve()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{name} does not exist")
    if not path.is_relative_to(PROJECT):
        raise argparse.ArgumentTypeError(f"{name} is outside the project")
    return path.relative_to(PROJECT)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev")
    parser.add_argument("--toolchains", type=Path, required=True, help=argparse.SUPPRESS)
    jobs = parser.add_subparsers(dest="job", required=True)
    choices = {"test": list(NEEDS), "conformance": CONFORMANCE, "sanitize": sanitizers.PARTS}
    for job, parts in choices.items():
        jobs.add_parser(job).add_argument("parts", nargs="*", type=one_of(parts), metavar="PART")
    jobs.add_parser("lint").add_argument("paths", nargs="*", type=project_path, metavar="FILE")
    arguments = parser.parse_args()

    if arguments.job == "test":
        stages = test_stages(arguments.parts or list(NEEDS), arguments.toolchains)
    elif arguments.job == "lint":
        stages = lint_stages(arguments.paths, arguments.toolchains)
    elif arguments.job == "sanitize":
        stages = sanitizer_stages(arguments.parts or sanitizers.PARTS)
    else:
        stages = conformance_stages(arguments.parts or CONFORMANCE, arguments.toolchains)
    report = Report(skips_fail=os.environ.get("CI") == "true")
    for name, stage in stages.items():
        report.stage(name, stage)
    return report.close()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
