"""A column of the matrix: one compiler on one kind of device."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from compilers import Compiler

DEVICES = ["cuda-simulator", "hsa-simulator", "cuda", "hsa"]
MODE_OPTIONS = {"gangway": "", "plain": " --plain", "stock": " --stock"}
QUICK_LINK = Path(__file__).resolve().parent / "quick-link"


@dataclass(frozen=True)
class Column:
    compiler: Compiler
    device: str
    gangway: Path

    @property
    def vendor(self) -> str:
        return self.device.removesuffix("-simulator")

    @property
    def is_simulated(self) -> bool:
        return self.device != self.vendor

    @property
    def name(self) -> str:
        return f"{self.compiler.name}-{self.vendor}"

    @property
    def features(self) -> set[str]:
        return self.compiler.features | {self.device, self.vendor}

    @property
    def amd_processor(self) -> str:
        """What the software device is for this compiler. GCC 12 has no gfx90a."""
        return "gfx906" if self.compiler.version == 12 else "gfx90a"

    def flags(self, command: str) -> str:
        if self.vendor == "cuda":
            return printed_flags(self.gangway, command, "cuda")
        options = ["--arch", self.amd_processor] if self.is_simulated else []
        flags = printed_flags(self.gangway, command, "hsa", *options)
        return f"{flags} -B {QUICK_LINK}/" if self.compiler.version < 15 else flags

    def run_command(self, mode: str) -> str:
        variables = []
        if self.device == "hsa-simulator":
            variables.append(f"GANGWAY_SIM_ARCH={self.amd_processor}")
        if mode == "stock" and self.vendor == "cuda":
            # GCC's own gcn plugin ends the program where an HSA runtime finds no AMD GPU.
            variables.append("HSA_RUNTIME_LIB=/nonexistent")
        elif mode == "stock":
            # GCC's own nvptx plugin would offer an NVIDIA GPU first, image or not.
            variables.append("CUDA_VISIBLE_DEVICES=")
            if self.compiler.tree:
                inherited = "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
                variables.append(f"LD_LIBRARY_PATH={self.compiler.tree}/stock/gcn{inherited}")
        prefix = f"env {' '.join(variables)} " if variables else ""
        simulate = f" --simulate {self.vendor}" if self.is_simulated else ""
        return f"{prefix}{self.gangway} run{simulate}{MODE_OPTIONS[mode]}"


@functools.cache
def printed_flags(gangway: Path, *arguments: str) -> str:
    command = [str(gangway), "flags", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
