"""A column of the matrix: one compiler on one kind of device."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from compilers import Compiler

DEVICES = ["cuda-simulator", "hsa-simulator", "cuda", "hsa", "host"]
MODE_OPTIONS = {"gangway": "", "plain": " --plain", "stock": " --stock"}
QUICK_LINK = Path(__file__).resolve().parent / "quick-link"
# What a machine without a vendor's toolkit makes of Clang's images.
FEATURES_IN_FLAGS = {"no-device-libm": "-nogpulib", "ptx-image": "keep-ptx"}


@dataclass(frozen=True)
class Column:
    compiler: Compiler
    device: str
    gangway: Path
    nvidia_architecture: str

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
        features = self.compiler.features | {self.device, self.vendor}
        if self.compiler.is_llvm and not self.compiler.missing:
            flags = self.flags(self.compiler.command("gcc"))
            features |= {name for name, sign in FEATURES_IN_FLAGS.items() if sign in flags}
        return features

    @property
    def exists(self) -> bool:
        """Only Clang builds for the x86-64 device, and Debian's Clang 22 for nothing else."""
        return self.compiler.is_llvm if self.vendor == "host" else self.compiler.name != "clang22"

    @property
    def amd_processor(self) -> str:
        """What the software device is for this compiler. GCC 12 has no gfx90a."""
        return "gfx906" if self.compiler.version == 12 else "gfx90a"

    def flags(self, command: str) -> str:
        if self.device == "cuda-simulator" and self.compiler.is_llvm:
            return printed_flags(self.gangway, command, "cuda", "--arch", self.nvidia_architecture)
        if self.vendor != "hsa":
            return printed_flags(self.gangway, command, self.vendor)
        options = ["--arch", self.amd_processor] if self.is_simulated else []
        flags = printed_flags(self.gangway, command, "hsa", *options)
        return f"{flags} -B {QUICK_LINK}/" if self.compiler.version < 15 else flags

    def run_command(self, mode: str) -> str:
        variables = []
        if self.device == "hsa-simulator":
            variables.append(f"GANGWAY_SIM_ARCH={self.amd_processor}")
        is_stock_gcc = mode == "stock" and not self.compiler.is_llvm
        if is_stock_gcc and self.vendor == "cuda":
            # GCC's own gcn plugin ends the program where an HSA runtime finds no AMD GPU.
            variables.append("HSA_RUNTIME_LIB=/nonexistent")
        elif is_stock_gcc:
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
    printed = subprocess.run(command, check=False, capture_output=True, text=True)
    if printed.returncode != 0:
        raise ValueError(printed.stderr)
    return printed.stdout.strip()
