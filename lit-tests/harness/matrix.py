"""A lit test format that runs each file over compilers, devices and modes."""

import copy
import itertools
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lit.formats  # type: ignore[import]
import lit.Test  # type: ignore[import]
import lit.TestRunner  # type: ignore[import]
from columns import DEVICES, MODE_OPTIONS, Column
from compilers import DRIVERS, VERSIONS, Compiler, find_compiler
from shell import SCRIPT_SECONDS, run_lines
from stock import StockLines, rewrite_cubin_headers
from xfail import expected_failure

PARAMETERS = [
    "build",
    "compilers",
    "device",
    "modes",
    "optimize",
    "schedule",
    "sweep",
    "export",
    "arch",
]
RUN = re.compile(r"%run\b")
VENDORS = re.compile(r"\bVENDORS:(.*)")
COMPILERS = re.compile(r"\bCOMPILERS:(.*)")

Substitutions = list[tuple[str, str]]


@dataclass(frozen=True)
class Settings:
    source: Path
    build: Path
    output: Path
    compilers: list[Compiler]
    devices: list[str]
    modes: list[str]
    optimized: list[str]  # the compilers whose programs the mode `optimize` runs
    schedule: str  # if not empty, that mode runs again with this GANGWAY_SIM_SCHEDULE
    sweep: str
    export: bool
    architecture: str

    @property
    def gangway(self) -> Path:
        return self.build / "bin/gangway"


def read_settings(parameters: dict[str, str], source: Path) -> Settings:
    def check(kind: str, names: list[str], known: list[str]) -> None:
        for name in names:
            if name not in known:
                raise ValueError(f"unknown {kind} '{name}': choose from {', '.join(known)}")

    check("parameter", list(parameters), PARAMETERS)
    sweep = parameters.get("sweep", "sample")
    check("sweep", [sweep], ["sample", "whole"])
    devices = parameters.get("device", "cuda-simulator,hsa-simulator,host").split(",")
    check("device", devices, DEVICES)
    if len({device.removesuffix("-simulator") for device in devices}) < len(devices):
        raise ValueError("one run takes at most one device of each vendor")
    modes = parameters.get("modes", ",".join(MODE_OPTIONS)).split(",")
    check("mode", modes, list(MODE_OPTIONS))
    optimized = parameters.get("optimize", "gcc14").split(",")
    check("compiler to optimize for", optimized, [f"gcc{version}" for version in VERSIONS["gcc"]])
    schedule = parameters.get("schedule", "")
    if not re.fullmatch(r"(random:\d+)?", schedule):
        raise ValueError(f"the schedule '{schedule}' is not random:SEED")
    if "arch" in parameters and "export" not in parameters:
        raise ValueError("the parameter 'arch' is for 'export' only")
    compilers = parameters.get("compilers", "gcc12,gcc14,clang19").split(",")
    build = Path(parameters.get("build", source / "build")).resolve()
    settings = Settings(
        source=source,
        build=build,
        output=Path(parameters.get("export", build / "lit-tests")).resolve(),
        compilers=[find_compiler(name) for name in compilers],
        devices=devices,
        modes=[mode for mode in MODE_OPTIONS if mode in modes],
        optimized=optimized,
        schedule=schedule,
        sweep=sweep,
        export="export" in parameters,
        architecture=parameters.get("arch", "sm_80"),
    )
    if not settings.gangway.exists():
        raise ValueError(f"{settings.gangway} is missing: build first, or give --param build=DIR")
    return settings


def named_in(file: Path, keyword: re.Pattern[str], known: list[str], usual: list[str]) -> list[str]:
    """Those that the keyword's line names, or else those of the file's folder."""
    line = keyword.search(file.read_text(errors="replace"))
    names = re.findall(r"[\w-]+", line[1]) if line else usual
    if line and not (names and set(names) <= set(known)):
        raise ValueError(f"{file}: '{line[0]}' must name some of {', '.join(known)}")
    return names


def driver_for(file: Path) -> str:
    """A `.test` file is in C, unless it uses only the Fortran compiler."""
    if file.suffix in DRIVERS:
        return DRIVERS[file.suffix]
    text = file.read_text(errors="replace")
    return "gfortran" if "%{fc}" in text and not re.search(r"%\{(cc|cxx|flags)\}", text) else "gcc"


class MatrixTest(lit.Test.Test):  # type: ignore[misc]
    """One file in one column, whose name leads the test's name and its output folder."""

    def __init__(self, suite: Any, path: tuple[str, ...], config: Any, column: Column):
        super().__init__(suite, (column.name, *path), config)
        self.column = column

    def getSourcePath(self) -> str:
        return str(self.suite.getSourcePath(self.path_in_suite[1:]))

    @property
    def directory(self) -> Path:
        return Path(self.getExecPath())

    def read_expected_failures(self) -> None:
        file, features = Path(self.getSourcePath()), self.config.available_features
        self.failure = expected_failure(file, "XFAIL", features)
        self.stock_failure = expected_failure(file, "STOCK-XFAIL", features)

    def verdict(self, failures: list[str]) -> Any:
        """lit excuses any FAIL of a test with an XFAIL line, but never an UNRESOLVED."""
        if self.isExpectedToFail():
            if not failures:
                return lit.Test.Result(lit.Test.UNRESOLVED, "it passed, in spite of its XFAIL line")
            if complaints := "".join(map(self.failure.complaint, failures)):
                return lit.Test.Result(lit.Test.UNRESOLVED, complaints)
        return lit.Test.Result(lit.Test.FAIL if failures else lit.Test.PASS, "".join(failures))


class MatrixFormat(lit.formats.FileBasedTest):  # type: ignore[misc]
    def __init__(self, settings: Settings):
        self.settings = settings

    def getTestsForPath(
        self, suite: Any, path: tuple[str, ...], lit_config: Any, local_config: Any
    ) -> Iterator[MatrixTest]:
        if not list(super().getTestsForPath(suite, path, lit_config, local_config)):
            return
        settings = self.settings
        compilers = settings.compilers if local_config.every_compiler else [find_compiler("gcc12")]
        file = Path(suite.getSourcePath(path))
        vendors = named_in(file, VENDORS, ["cuda", "hsa", "host"], local_config.vendors)
        families = named_in(file, COMPILERS, list(VERSIONS), local_config.families)
        compilers = [
            compiler
            for compiler in compilers
            if compiler.family in families and driver_for(file) in compiler.drivers
        ]
        for compiler, device in itertools.product(compilers, settings.devices):
            column = Column(compiler, device, settings.gangway, settings.architecture)
            if column.vendor in vendors and column.exists:
                config = copy.copy(local_config)
                config.available_features = local_config.available_features | column.features
                yield MatrixTest(suite, path, config, column)

    def execute(self, test: MatrixTest, lit_config: Any) -> Any:
        if missing := test.column.compiler.missing:
            code = lit.Test.FAIL if os.environ.get("CI") == "true" else lit.Test.UNSUPPORTED
            return lit.Test.Result(code, missing)
        if not test.config.every_mode and test.column.device in ("cuda", "hsa"):
            return lit.Test.Result(lit.Test.UNSUPPORTED, "this test needs the software device")
        if test.config.unsupported:
            return lit.Test.Result(lit.Test.UNSUPPORTED, "switched off by its lit.local.cfg")
        stock = StockLines(test.config.available_features)
        script = lit.TestRunner.parseIntegratedTestScript(test, stock.parsers)
        if isinstance(script, lit.Test.Result):
            return script
        if lit_config.noExecute:
            return lit.Test.Result(lit.Test.PASS)
        if self.settings.export and test.isExpectedToFail():
            return lit.Test.Result(lit.Test.UNSUPPORTED, "the hardware kit expects no failures")
        try:
            test.read_expected_failures()
        except ValueError as error:
            return lit.Test.Result(lit.Test.UNRESOLVED, str(error))

        shutil.rmtree(test.directory, ignore_errors=True)
        test.directory.mkdir(parents=True)
        if test.config.every_mode:
            return self.execute_portable(test, script, stock)
        lines = self.expand(test, script, [(RUN.pattern, test.column.run_command("gangway"))])
        seconds = SCRIPT_SECONDS * (5 if self.settings.sweep == "whole" else 1)
        outcome = run_lines(lines, test.directory, test.config.environment, seconds)
        if outcome.passed and not test.isExpectedToFail():
            return lit.Test.Result(lit.Test.PASS, outcome.log)
        return test.verdict([] if outcome.passed else [outcome.log])

    def execute_portable(self, test: MatrixTest, script: list[Any], stock: StockLines) -> Any:
        """Runs the lines before the first %run once, and the rest in each mode."""
        runs = [i for i, line in enumerate(script) if RUN.search(getattr(line, "command", ""))]
        if not runs:
            return lit.Test.Result(lit.Test.UNRESOLVED, "no RUN line has %run")
        build_script, run_script = script[: runs[0]], script[runs[0] :]
        environment = test.config.environment
        built = run_lines(self.expand(test, build_script, []), test.directory, environment)
        if not built.passed:
            return test.verdict([f"--- failed to compile\n{built.log}"])
        if self.settings.export:
            if stock.fails or stock.is_skipped:
                (test.directory / "no-stock").touch()
            return self.export(test, run_script)

        def lines_for(mode: str) -> list[str]:
            return self.expand(test, run_script, [(RUN.pattern, test.column.run_command(mode))])

        trials = self.trials(test.column, stock)
        if not trials:
            return lit.Test.Result(lit.Test.UNSUPPORTED, "none of the chosen modes applies")
        failures = []
        for mode, variables in trials:
            # It is the last mode, so the others get the compiler's own bytes.
            is_on_software_cuda = test.column.device == "cuda-simulator"
            if mode == "stock" and is_on_software_cuda and test.column.compiler.version < 21:
                rewrite_cubin_headers(test.directory)
            outcome = run_lines(lines_for(mode), test.directory, environment | variables)
            # A program still passes if its rewritten text is refused, with only a warning.
            has_warned = mode == "optimize" and "gangway: warning:" in outcome.log
            if mode == "stock" and stock.fails and not test.isExpectedToFail():
                if outcome.passed:
                    failures.append("--- passed in mode stock, in spite of its STOCK-XFAIL line\n")
                elif complaint := test.stock_failure.complaint(outcome.log):
                    failures.append(f"--- failed in mode stock\n{complaint}")
            elif not outcome.passed or has_warned or "software device: check:" in outcome.log:
                settings = "".join(f" with {name}={value}" for name, value in variables.items())
                failures.append(f"--- failed in mode {mode}{settings}\n{outcome.log}")
        if test.isExpectedToFail():
            # Only the compiler may be excused, and its faults show under its own runtime too.
            if 0 < len(failures) < len(trials):
                reason = "--- an expected failure must fail in every mode\n"
                return lit.Test.Result(lit.Test.UNRESOLVED, reason + "".join(failures))
            return test.verdict(failures)
        # Host fallback gives right answers too, so a test must notice it.
        no_offload = environment | {"OMP_TARGET_OFFLOAD": "disabled"}
        if run_lines(lines_for(trials[0][0]), test.directory, no_offload).passed:
            failures.append("--- passed with OMP_TARGET_OFFLOAD=disabled, so it proves nothing\n")
        return test.verdict(failures)

    def trials(self, column: Column, stock: StockLines) -> list[tuple[str, dict[str, str]]]:
        """The runs of one portable program: each one's mode and extra variables."""
        settings = self.settings
        left_out = {"stock": stock.is_skipped}
        left_out["optimize"] = column.compiler.name not in settings.optimized
        trials: list[tuple[str, dict[str, str]]] = []
        for mode in settings.modes:
            if column.has_mode(mode) and not left_out.get(mode):
                trials.append((mode, {}))
                if mode == "optimize" and settings.schedule and column.is_simulated:
                    trials.append((mode, {"GANGWAY_SIM_SCHEDULE": settings.schedule}))
        return trials

    def export(self, test: MatrixTest, run_script: list[Any]) -> Any:
        """Leaves beside the program what the hardware kit needs to run it with a POSIX shell."""
        source = Path(test.getSourcePath())
        movable = [
            (RUN.pattern, "$run"),
            ("%{several-devices}", "$several_devices"),
            ("%s", source.name),
            ("%t", f"./{source.name}.tmp"),
        ]
        lines = self.expand(test, run_script, movable)
        for line in lines:
            # Without pipefail, a pipe would hide the status of the program.
            if "|" in line or str(self.settings.source) in line or str(self.settings.build) in line:
                reason = f"the hardware kit can't run a pipe or a path of this machine: {line}"
                return lit.Test.Result(lit.Test.FAIL, reason)
        shutil.copy(source, test.directory)
        (test.directory / "run.sh").write_text(" &&\n".join(lines) + "\n")
        return lit.Test.Result(lit.Test.PASS)

    def expand(self, test: MatrixTest, script: list[Any], first: Substitutions) -> list[str]:
        base = test.directory / test.directory.name
        substitutions = first + self.substitutions(test)
        substitutions += lit.TestRunner.getDefaultSubstitutions(test, str(base.parent), str(base))
        features = dict.fromkeys(test.config.available_features, True)
        lines = lit.TestRunner.applySubstitutions(script, substitutions, features)
        return [re.sub(lit.TestRunner.kPdbgRegex, r"\2", line).strip() for line in lines]

    def substitutions(self, test: MatrixTest) -> Substitutions:
        settings, column, compiler = self.settings, test.column, test.column.compiler
        own = compiler.command(driver_for(Path(test.getSourcePath())))
        names = {"gcc": "%{cc}", "g++": "%{cxx}", "gfortran": "%{fc}"}
        commands = [(names[driver], compiler.command(driver)) for driver in compiler.drivers]
        if "gfortran" in compiler.drivers:
            commands.append(("%{fortran-flags}", column.flags(compiler.command("gfortran"))))
        headers = settings.source / "lit-tests/openmp/Inputs"
        return [
            ("%compile", f"{own} -O2 -I {headers} %s -o %t %{{flags}}"),
            ("%{flags}", column.flags(own)),
            *commands,
            ("%{run-stock}", column.run_command("stock")),
            ("%{several-devices}", "--devices 3" if column.is_simulated else ""),
            ("%{vendor}", column.vendor),
            ("%{amd-processor}", column.amd_processor),
            ("%{sweep}", settings.sweep),
            ("%gangway", str(settings.gangway)),
            ("%{build}", str(settings.build)),
            ("%{source}", str(settings.source)),
            ("%{headers}", str(headers)),
        ]
