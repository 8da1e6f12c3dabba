"""Finds the compilers of the matrix."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

SYSTEM_VERSION = 12
VERSIONS = {"gcc12": 12, "gcc14": 14, "gcc16": 16}
DRIVERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}


@dataclass(frozen=True)
class Compiler:
    name: str
    version: int
    tree: Path | None  # None for the system's compiler

    def command(self, driver: str) -> str:
        """The command for `gcc`, `g++` or `gfortran`."""
        return str(self.tree / "bin" / driver) if self.tree else f"{driver}-{self.version}"

    @property
    def missing(self) -> str:
        """Why this compiler can't be used; empty if it can."""
        for driver in DRIVERS.values():
            if not shutil.which(self.command(driver)):
                cure = "./dev toolchains" if self.tree else "./dev build"
                return f"{self.command(driver)} is not installed (`{cure}` installs it)"
        return ""

    @property
    def features(self) -> set[str]:
        versions = range(SYSTEM_VERSION, self.version + 1)
        return {self.name} | {f"gcc{version}-or-later" for version in versions}


def find_compiler(name: str) -> Compiler:
    if name not in VERSIONS:
        raise ValueError(f"unknown compiler '{name}': choose from {', '.join(VERSIONS)}")
    version = VERSIONS[name]
    if version == SYSTEM_VERSION:
        return Compiler(name, version, None)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    toolchains = Path(os.environ.get("GANGWAY_TOOLCHAINS") or cache / "gangway/toolchains")
    return Compiler(name, version, toolchains / f"gcc-{version}")
