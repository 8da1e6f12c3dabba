"""Makes code objects with LLVM's assembler and linker."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.suite import MissingTool

PROCESSORS = ("gfx906", "gfx90a")
ONLY_GFX90A = ("gfx90a",)
PACKAGES = {"llvm-mc-19": "llvm-19", "ld.lld-19": "lld-19"}

# The floating-point modes are those that GCC and Clang ask for.
DESCRIPTOR = {
    "user_sgpr_kernarg_segment_ptr": 1,
    "next_free_vgpr": 64,
    "next_free_sgpr": 96,
    "float_denorm_mode_32": 3,
    "float_denorm_mode_16_64": 3,
    "ieee_mode": 1,
}


def run_tool(tool: str, arguments: Sequence[str], text: str = "") -> None:
    if not shutil.which(tool):
        raise MissingTool(f"{tool} is missing; install {PACKAGES[tool]}")
    done = subprocess.run([tool, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, f"{tool} failed:\n{done.stderr[:6000]}"


def assemble(source: str, processor: str, *options: str, link: bool = True) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        plain, linked = Path(directory, "plain.o"), Path(directory, "linked.so")
        target = ["-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", *options]
        run_tool("llvm-mc-19", [*target, "-filetype=obj", "-o", str(plain)], source)
        if link:
            run_tool("ld.lld-19", ["-shared", "-o", str(linked), str(plain)])
        return (linked if link else plain).read_bytes()


def lines_of(code: str) -> str:
    """The cases separate statements with semicolons, which to the assembler start comments."""
    return code.replace(";", "\n")


def kernel_source(name: str, code: str, processor: str, descriptor: Mapping[str, int]) -> str:
    fields = {**DESCRIPTOR, **({"accum_offset": 32} if processor == "gfx90a" else {}), **descriptor}
    directives = "".join(f".amdhsa_{field} {value}\n" for field, value in fields.items())
    return (
        f".text\n.protected {name}\n.globl {name}\n.p2align 8\n.type {name},@function\n"
        f"{name}:\n{lines_of(code)}\n.size {name}, . - {name}\n"
        f".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{directives}.end_amdhsa_kernel\n"
    )
