"""A column of the matrix: one compiler on one kind of device."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from compilers import Compiler

DEVICES = ["cuda-simulator", "hsa-simulator", "cuda", "hsa", "host"]
MODE_OPTIONS = {
    "gangway": "",
    "plain": " --plain",
    "check": " --check",
    "optimize": " --optimize",
    "stock": " --stock",
}
QUICK_LINK = Path(__file__).resolve().parent / "quick-link"
# Otherwise the linker reads the symbols of libLLVM, which LLVM's libomptarget needs.
SKIP_LIBLLVM = "--start-no-unused-arguments -Wl,--allow-shlib-undefined --end-no-unused-arguments"
INHERITED_PATH = "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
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
            flags = self.flags(self.compiler.command(next(iter(self.compiler.drivers))))
            features |= {name for name, sign in FEATURES_IN_FLAGS.items() if sign in flags}
        return features

    @property
    def exists(self) -> bool:
        """Only Clang builds for the x86-64 device, and Debian's Clang 22 for nothing else."""
        if self.vendor == "host":
            return self.compiler.family == "clang"
        return self.compiler.name != "clang22"

    def has_mode(self, mode: str) -> bool:
        """The optimizer rewrites only GCC's PTX, and the checks are the software devices'."""
        if mode == "optimize":
            return self.vendor == "cuda" and not self.compiler.is_llvm
        return mode != "check" or self.is_simulated

    @property
    def amd_processor(self) -> str:
        """What the software device is for this compiler. GCC 12 has no gfx90a."""
        return "gfx906" if self.compiler.version == 12 else "gfx90a"

    def flags(self, command: str) -> str:
        options = []
        if self.device == "hsa-simulator":
            options = ["--arch", self.amd_processor]
        elif self.device == "cuda-simulator" and self.compiler.is_llvm:
            options = ["--arch", self.nvidia_architecture]
        flags = printed_flags(self.gangway, command, self.vendor, *options)
        if self.compiler.family == "clang":
            return f"{flags} {SKIP_LIBLLVM}"
        is_slow_to_link = self.vendor == "hsa" and self.compiler.version < 15
        return f"{flags} -B {QUICK_LINK}/" if is_slow_to_link else flags

    def run_command(self, mode: str) -> str:
        variables = []
        if self.device == "hsa-simulator":
            variables.append(f"GANGWAY_SIM_ARCH={self.amd_processor}")
        is_stock_gcc = mode == "stock" and not self.compiler.is_llvm
        if is_stock_gcc and self.vendor == "cuda":
            # GCC's own gcn plugin ends the program where an HSA runtime finds no AMD GPU.
            variables.append("HSA_RUNTIME_LIB=/nonexistent")
            if self.compiler.tree:
                # libgomp's run path has it too, but a sanitizer's `dlopen` ignores that.
                variables.append(f"LD_LIBRARY_PATH={self.compiler.tree}/stock{INHERITED_PATH}")
        elif is_stock_gcc:
            # GCC's own nvptx plugin would offer an NVIDIA GPU first, image or not.
            variables.append("CUDA_VISIBLE_DEVICES=")
            if self.compiler.tree:
                variables.append(f"LD_LIBRARY_PATH={self.compiler.tree}/stock/gcn{INHERITED_PATH}")
        elif mode == "stock" and self.compiler.version == 16:
            # LLVM 16's runtime finds its plugins only there, and without them runs on the host.
            variables.append(f"LD_LIBRARY_PATH={self.compiler.tree}/lib{INHERITED_PATH}")
        elif mode == "stock" and self.compiler.version == 21 and self.device == "hsa-simulator":
            # LLVM 21's runtime destroys a reader before its executable, which HSA forbids and the
            # software driver refuses. The call is left undone, with a code that passes for success.
            fault = "hsa_code_object_reader_destroy:HSA_STATUS_INFO_BREAK"
            variables.append(f"GANGWAY_SIM_FAULT={fault}")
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
