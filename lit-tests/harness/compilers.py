"""Finds the compilers of the matrix."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

SYSTEM_VERSION = 12
VERSIONS = {"gcc": [12, 14, 16], "clang": [16, 18, 19, 21, 22], "flang": [19, 21]}
NAMES = [f"{family}{version}" for family, versions in VERSIONS.items() for version in versions]
DRIVERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
LLVM_DRIVERS = {"clang": {"gcc": "clang", "g++": "clang++"}, "flang": {"gfortran": "flang-new"}}


@dataclass(frozen=True)
class Compiler:
    family: str  # gcc, clang or flang
    version: int
    tree: Path | None  # None for the system's compiler

    @property
    def name(self) -> str:
        return f"{self.family}{self.version}"

    @property
    def is_llvm(self) -> bool:
        return self.family != "gcc"

    @property
    def drivers(self) -> dict[str, str]:
        """Its own names for those of `gcc`, `g++` and `gfortran` that it has."""
        return LLVM_DRIVERS.get(self.family) or {name: name for name in DRIVERS.values()}

    def command(self, driver: str) -> str:
        """The command that stands for `gcc`, `g++` or `gfortran`."""
        name = self.drivers[driver]
        return str(self.tree / "bin" / name) if self.tree else f"{name}-{self.version}"

    @property
    def missing(self) -> str:
        """Why this compiler can't be used; empty if it can."""
        for driver in self.drivers:
            if not shutil.which(self.command(driver)):
                name = f"{self.family}-{self.version}" if self.is_llvm else self.version
                cure = f"./dev toolchains {name}" if self.tree else "./dev build"
                return f"{self.command(driver)} is not installed (`{cure}` installs it)"
        return ""

    @property
    def features(self) -> set[str]:
        versions = range(SYSTEM_VERSION, self.version + 1)
        later = {f"{self.family}{version}-or-later" for version in versions}
        return {self.name, self.family} | later


def toolchains() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("GANGWAY_TOOLCHAINS") or cache / "gangway/toolchains")


def find_compiler(name: str) -> Compiler:
    if name not in NAMES:
        raise ValueError(f"unknown compiler '{name}': choose from {', '.join(NAMES)}")
    family, version = name[:-2], int(name[-2:])
    if version == SYSTEM_VERSION:
        return Compiler(family, version, None)
    return Compiler(family, version, toolchains() / f"{family}-{version}")
