"""Who is timed, on which driver, and how each is started."""

import dataclasses
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from report import Report

COMPILERS = {"gcc14": "GCC 14", "clang19": "Clang 19"}
GCC, CLANG = COMPILERS
FLOOR = "By hand"
PROCESS_SECONDS = 120  # turns a hang into a failure
INTERPOSER = "libgangway-interpose.so"
SETTINGS = re.compile(r"(GANGWAY|G?OMP|OMPX|KMP|LIBOMP(TARGET)?|CUDA_CACHE)_")


class Failure(Exception):
    """A program ended badly, or did not run as it was meant to."""


def gangway(compiler: str) -> str:
    return f"{COMPILERS[compiler]}: Gangway"


def stock(compiler: str) -> str:
    return f"{COMPILERS[compiler]}: stock"


@dataclass(frozen=True)
class Runtime:
    name: str
    compiler: str | None  # None for the floor
    home: Path  # of all the programs, which find their loader from there
    folders: tuple[Path, ...] = ()  # for LD_LIBRARY_PATH
    variables: dict[str, str] = field(default_factory=dict)
    is_gangway: bool = False
    server: str = "worker"  # the program that a Worker starts
    may_print_errors: bool = True  # if not, a run fails that prints one and goes on
    may_warn: bool = True  # if not, a Worker fails when Gangway warns at its start

    def changed(self, *first_folders: Path, **variables: str) -> "Runtime":
        folders = first_folders + self.folders
        return dataclasses.replace(self, folders=folders, variables=self.variables | variables)

    def command(self, program: str) -> str:
        if self.compiler == CLANG and not self.is_gangway:
            return f"./{CLANG}/stock/{program}"  # with the cubin header that LLVM 19 accepts
        return f"./{self.compiler}/{program}" if self.compiler else "./floor"

    @property
    def environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if not SETTINGS.match(name)}
        folders = [*map(str, self.folders), *filter(None, [variables.get("LD_LIBRARY_PATH")])]
        return variables | self.variables | {"LD_LIBRARY_PATH": ":".join(folders)}

    def run(self, program: str, *arguments: str) -> str:
        return self.run_command(self.command(program), *arguments)

    def run_command(self, *command: str) -> str:
        try:
            ended = subprocess.run(
                command,
                cwd=self.home,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PROCESS_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(f"{self.name}: {error}") from error
        if ended.returncode != 0 or (not self.may_print_errors and "error: " in ended.stderr):
            status = f"{' '.join(command)} ended with status {ended.returncode}"
            raise Failure(f"{self.name}: {status}: {ended.stderr[-1000:].strip()}")
        return ended.stdout


@dataclass(frozen=True)
class Driver:
    name: str
    folders: tuple[Path, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    library: Path | None = None  # the libcuda.so.1 behind a wrapper
    wrapper_for_llvm: str = ""
    vendor: str = "cuda"


@dataclass(frozen=True)
class Variant:
    """Another Gangway, timed beside the usual one."""

    label: str
    libraries: Path | None
    variables: dict[str, str]


@dataclass
class Bench:
    """What every part works with."""

    home: Path
    scratch: Path
    report: Report
    compilers: list[str]
    variants: list[Variant]
    case_pattern: re.Pattern[str]
    given_rounds: int | None

    @cached_property
    def contents(self) -> dict[str, Any]:
        return dict(json.loads((self.home / "contents.json").read_text()))

    @property
    def libraries(self) -> Path:
        return self.home.parent / "lib"

    def rounds(self, usual: int) -> int:
        return self.given_rounds or usual

    def wants(self, case: str) -> bool:
        return self.case_pattern.search(case) is not None

    def new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.scratch)

    def software(self, vendor: str, **variables: str) -> Driver:
        folder = self.libraries / "gangway/simulator" / vendor
        settings = {"GANGWAY_SIM_ARCH": self.contents["architectures"][vendor]} | variables
        name = f"the software {vendor.upper()} device"
        if vendor == "hsa":
            # An NVIDIA GPU would come first. GCC's own plugin for AMD is there only on request.
            folders = (folder, self.home / GCC / "lib/stock-gcn", self.home / "llvm-for-hsa")
            return Driver(name, folders, settings | {"CUDA_VISIBLE_DEVICES": ""}, vendor=vendor)
        library = folder / "libcuda.so.1"
        return Driver(name, (folder,), settings, library)

    def floor(self, driver: Driver) -> Runtime:
        caches = {"CUDA_CACHE_PATH": "cuda-cache", "GANGWAY_CACHE_DIR": "gangway-cache"}
        variables = {name: str(self.scratch / folder) for name, folder in caches.items()}
        return Runtime(FLOOR, None, self.home, driver.folders, variables | driver.variables)

    def runtimes(self, driver: Driver) -> list[Runtime]:
        """Gangway and the stock runtime, for each compiler."""
        found = []
        for compiler in self.compilers:
            own = self.home / compiler / ("lib/stock" if compiler == GCC else "lib")
            base = dataclasses.replace(self.floor(driver), compiler=compiler)
            base = dataclasses.replace(base, folders=(*driver.folders, own))
            for variant in [Variant("", None, {}), *self.variants]:
                plugins = (variant.libraries or self.libraries) / "gangway"
                variables = {"GANGWAY_OVERLAP_NOWAIT": "1"}
                # A variant may be a release that has none.
                if (plugins / INTERPOSER).exists():
                    variables["LD_PRELOAD"] = INTERPOSER
                ours = base.changed(plugins, **(variables | variant.variables))
                name = f"{gangway(compiler)} {variant.label}".strip()
                found.append(dataclasses.replace(ours, name=name, is_gangway=True))
            if compiler == CLANG and driver.wrapper_for_llvm:
                base = self.wrapped(base, driver, driver.wrapper_for_llvm)
            if compiler != CLANG or self.contents["has_cubins"] or driver.vendor == "hsa":
                found.append(dataclasses.replace(base, name=stock(compiler)))
        return found

    def wrapped(self, runtime: Runtime, driver: Driver, wrapper: str) -> Runtime:
        """Puts a build of drivers/wrapper.c before the driver."""
        assert driver.library is not None
        folder = Path(self.new_folder())
        (folder / "libcuda-behind.so").symlink_to(driver.library)
        return runtime.changed(self.home / "drivers" / wrapper, folder)
