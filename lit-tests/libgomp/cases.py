"""A case is one test file with one compiler, device and mode. Its last result is kept on disk."""

import itertools
import json
import shutil
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import programs
import verdicts
from columns import Column
from compilers import find_compiler, toolchains
from expectations import FAILURES
from verdicts import Trial, Verdict


@dataclass(frozen=True)
class Record:
    verdict: Verdict
    log: str
    stamp: str


@dataclass(frozen=True)
class Case:
    file: Path
    column: Column
    mode: str
    schedule: str  # the value of GANGWAY_SIM_SCHEDULE

    @property
    def test(self) -> str:
        return f"{self.file.parent.name}/{self.file.name}"

    @property
    def configuration(self) -> str:
        schedule = "" if self.schedule == "late" else f"-{self.schedule.replace(':', '')}"
        return f"{self.column.name}-{self.mode}{schedule}"

    def directory(self, options: Namespace) -> Path:
        return Path(options.output, self.configuration, self.test)

    def last_record(self, options: Namespace) -> Record | None:
        try:
            fields = json.loads((self.directory(options) / "result.json").read_text())
            return Record(Verdict(fields["verdict"]), fields["log"], fields["stamp"])
        except (OSError, ValueError, KeyError):
            return None

    def run(self, options: Namespace) -> Record:
        stamp = stamp_of(options)
        record = self.last_record(options)
        if options.resume and record and record.stamp == stamp:
            return record
        directory = self.directory(options)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        record = Record(*self.outcome(options), stamp)
        (directory / "result.json").write_text(json.dumps(vars(record)))
        return record

    def outcome(self, options: Namespace) -> tuple[Verdict, str]:
        recipe = programs.recipe_for(self.file, self.column)
        if recipe.plan.left_out:
            return Verdict.LEFT_OUT, recipe.plan.left_out
        cache = options.output if options.tests else self.file.parents[3]
        program = programs.build(recipe, cache / "programs" / self.column.name)
        if isinstance(program, Path):
            directory = self.directory(options)
            # Some tests load a module from the folder in which they run.
            for module in self.file.parent.glob("*.ptx"):
                (directory / module.name).symlink_to(module)
            seconds = round(options.seconds * recipe.plan.time_factor)
            return verdicts.run(
                Trial(program, recipe, self.column, self.mode, self.schedule, directory, seconds)
            )
        if recipe.plan.may_not_build:
            return Verdict.LEFT_OUT, "GCC expects it not to build"
        return Verdict.NOT_BUILT, f"the compiler failed\n{program[-verdicts.LOG_CHARACTERS :]}"


def stamp_of(options: Namespace) -> str:
    """Changes when the product is built again, or the time limit is another."""
    files = [options.build / "bin/gangway", *options.build.glob("lib/**/*.so*")]
    return f"{max(file.stat().st_mtime_ns for file in files if file.exists())} {options.seconds}"


def chosen_cases(options: Namespace) -> list[Case]:
    """A shard has the same files on every device and in every mode."""
    cases = []
    for compiler in map(find_compiler, options.compilers):
        tree = options.tests or toolchains() / f"libgomp-{compiler.version}-tests"
        files = [
            file
            for file in programs.offloading_tests(tree / "libgomp/testsuite")[options.shard]
            if not options.patterns
            or any(
                pattern.search(f"{file.parent.name}/{file.name}") for pattern in options.patterns
            )
        ]
        gangway = options.build / "bin/gangway"
        columns = [Column(compiler, f"{name}-simulator", gangway, "") for name in options.devices]
        choices = itertools.product(files, columns, options.modes)
        cases += [
            Case(file, column, mode, options.schedule)
            for file, column, mode in choices
            if column.has_mode(mode)
        ]
    if options.failed:
        records = [(case, case.last_record(options)) for case in cases]
        return [case for case, record in records if record and record.verdict in FAILURES]
    return cases
