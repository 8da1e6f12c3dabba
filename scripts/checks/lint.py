"""Sorts files by language, and gives each kind to its linters."""

import functools
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import tidy
from results import Result, Verdict, from_status
from running import BUILD, PROJECT, in_parallel, run

LANGUAGES = {".c": "c", ".h": "c", ".cpp": "c", ".hpp": "c", ".sh": "shell", ".py": "python"}

Linter = Callable[[str, Sequence[Path]], tuple[int, str]]


def project_files() -> list[Path]:
    """What git tracks or would track. Raises ValueError outside a checkout."""
    status, output = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"])
    if status != 0:
        raise ValueError(f"git can't list the project's files: {output.strip()}")
    return sorted({Path(name) for name in output.split("\0") if (PROJECT / name).is_file()})


def language_of(file: Path) -> str:
    if file.suffix in LANGUAGES:
        return LANGUAGES[file.suffix]
    with (PROJECT / file).open("rb") as stream:
        first_line = stream.readline(100)
    if re.match(rb"#!.*\b(ba)?sh\b", first_line):
        return "shell"
    return "python" if re.match(rb"#!.*\bpython", first_line) else ""


def clang_format(tool: str, files: Sequence[Path]) -> tuple[int, str]:
    return run([tool, "--dry-run", "--Werror", "--ferror-limit=3", *files])


def shellcheck(tool: str, files: Sequence[Path]) -> tuple[int, str]:
    return run([tool, "--external-sources", *files])


def combined(outcomes: Sequence[tuple[int, str]]) -> tuple[int, str]:
    failures = [output for status, output in outcomes if status != 0]
    return len(failures), "".join(failures)


def mypy(tool: str, files: Sequence[Path]) -> tuple[int, str]:
    """Checks each top folder apart, since two of them may have modules of the same name."""
    outcomes = []
    for top in sorted({file.parts[0] for file in files}):
        own = [file for file in files if file.parts[0] == top]
        modules = {str(module.parent) for module in (PROJECT / top).rglob("*.py")}
        command = [tool, f"--cache-dir={BUILD}/lint/mypy", *map(str, own)]
        outcomes.append(run(command, {"MYPYPATH": os.pathsep.join(sorted(modules))}))
    return combined(outcomes)


def ruff(tool: str, files: Sequence[Path]) -> tuple[int, str]:
    jobs = (["check"], ["format", "--diff"])
    return combined([run([tool, *job, "--no-cache", *files]) for job in jobs])


LINTERS: dict[str, tuple[str, Linter]] = {
    "mypy": ("python", mypy),
    "clang-format-19": ("c", clang_format),
    "shellcheck": ("shell", shellcheck),
    "ruff": ("python", ruff),
}


def missing(name: str) -> Result:
    return Result(name, Verdict.SKIPPED, f"{name} is not on PATH, and the set-up could not get it")


def apply(name: str, files: Sequence[Path], toolchains: Path) -> Result:
    tool = shutil.which(name) or shutil.which(name, path=toolchains / name / "bin")
    return from_status(name, *LINTERS[name][1](str(tool), files)) if tool else missing(name)


def check(paths: Sequence[Path], toolchains: Path) -> Iterator[Result]:
    """Checks the given files and folders, which are relative to the project, or else all."""
    try:
        files = project_files()
    except ValueError as error:
        yield Result("lint", Verdict.FAILED, str(error))
        return
    if paths:
        files = [file for file in files if any(file.is_relative_to(path) for path in paths)]
    by_language: dict[str, list[Path]] = {}
    for file in files:
        by_language.setdefault(language_of(file), []).append(file)
    if not by_language.keys() - {""}:
        yield Result("lint", Verdict.FAILED, "that is no C, C++, shell or Python of the project's")

    jobs = [
        functools.partial(apply, name, by_language[language], toolchains)
        for name, (language, _) in LINTERS.items()
        if language in by_language
    ]
    yield from in_parallel(lambda job: job(), jobs)
    if "c" in by_language:
        if shutil.which(tidy.TIDY):
            yield from tidy.check(by_language["c"], not paths, toolchains)
        else:
            yield missing(tidy.TIDY)
