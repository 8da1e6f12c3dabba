"""Finds the tests that offload, and builds each into a cache that all build folders share."""

import fcntl
import functools
import hashlib
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from columns import QUICK_LINK, Column
from directives import Plan, read_plan
from keywords import CUDA_HEADERS, CUDA_STUBS, keywords_for
from shell import SCRIPT_SECONDS, run_lines

FORTRAN = [".f", ".F", ".f90", ".F90", ".f95", ".F95", ".f03", ".F03", ".f08", ".F08"]
DRIVERS = {".c": "gcc", ".C": "g++"} | dict.fromkeys(FORTRAN, "gfortran")
INCLUDE = re.compile(r"""^\s*#?\s*include\s*["']([^"']+)["']""", re.MULTILINE | re.IGNORECASE)
COMMENT = re.compile(r"/\*.*?\*/|\{\s+dg-[^\n]*", re.DOTALL)
OFFLOADING = re.compile(r"\btarget\b|\bomp_target_|\bomp_\w*device|interop", re.IGNORECASE)
SHARED_MEMORY = re.compile(r"\brequires\b.*(unified_shared_memory|self_maps)", re.IGNORECASE)
# Without a toolkit's assembler on PATH, a program is the same on every machine.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C"}


def text_of(file: Path, seen: tuple[Path, ...] = ()) -> str:
    """With the text of the neighbours that it includes."""
    if file in seen or not file.is_file():
        return ""
    text = file.read_text(errors="replace")
    included = [(file.parent / name).resolve() for name in INCLUDE.findall(text)]
    return "\n".join([text, *(text_of(other, (*seen, file)) for other in included)])


def is_openacc(file: Path) -> bool:
    return "oacc" in file.parent.name


def offloading_tests(testsuite: Path) -> list[Path]:
    """Goes by the text, and errs towards too many: a built program's imports tell for certain."""
    # A C file among the Fortran tests is only a part of one.
    files = sorted(
        file
        for file in testsuite.glob("libgomp.*/*")
        if file.suffix in (FORTRAN if "fortran" in file.parent.name else DRIVERS)
    )
    return [
        file
        for file in files
        if is_openacc(file) or OFFLOADING.search(COMMENT.sub("", text_of(file)))
    ]


@functools.cache
def version_of(compiler: str) -> str:
    return subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    command: list[str]
    text: str  # of all its sources

    @property
    def needs_shared_memory(self) -> bool:
        needs_xnack = any(flag.endswith("-mxnack=on") for flag in self.command)
        return needs_xnack or bool(SHARED_MEMORY.search(COMMENT.sub("", self.text)))


def recipe_with(file: Path, column: Column, driver: str, level: str) -> Recipe:
    compiler = column.compiler.command(driver)
    flags = shlex.split(column.flags(compiler))
    if is_openacc(file):
        device = "nvidia" if column.vendor == "cuda" else "radeon"
        flags = ["-fopenacc" if flag == "-fopenmp" else flag for flag in flags]
        flags += [f"-DACC_DEVICE_TYPE_{device}=1", "-DACC_MEM_SHARED=0"]
    text = file.read_text(errors="replace")
    plan = read_plan(text, keywords_for(column, driver, level), [*flags, level])
    # GCC runs the others at several levels, and there dg-options leaves the level alone.
    if plan.options is None or is_openacc(file) or driver == "gfortran":
        flags.append(level)
    flags += [*(plan.options or []), *plan.more_options]
    if "-foffload=disable" in flags or plan.variables.get("OMP_TARGET_OFFLOAD") == "disabled":
        plan.left_out = plan.left_out or "it switches offloading off"
    if plan.output_file:
        whole = (file.parent / plan.output_file).read_text().rstrip("\n")
        plan.output = rf"^{re.escape(whole)}\n*$"
    libgomp = file.parents[2]
    flags += [f"-I{libgomp.parent}/include", f"-I{libgomp}/testsuite"]
    if "-lcuda" in flags:
        flags += [f"-I{CUDA_HEADERS}", f"-L{CUDA_STUBS}"]
    sources = [file, *(file.parent / name for name in plan.sources)]
    command = [compiler, *map(str, sources), *flags, "-o", "program"]
    recipe = Recipe(plan, command, "\n".join(map(text_of, sources)))
    if recipe.needs_shared_memory and column.compiler.version < 15:
        plan.left_out = plan.left_out or "before GCC 15, a test with shared memory expects the host"
    return recipe


def recipe_for(file: Path, column: Column) -> Recipe:
    """GCC builds a test in up to two languages and six levels. This is the first that applies."""
    drivers = ["gcc", "g++"] if "c-c++-common" in file.parent.name else [DRIVERS[file.suffix]]
    levels = ["-O2", "-O0"] if is_openacc(file) or drivers == ["gfortran"] else ["-O2"]
    recipes = [recipe_with(file, column, driver, level) for driver in drivers for level in levels]
    return next((recipe for recipe in recipes if not recipe.plan.left_out), recipes[0])


def build(recipe: Recipe, cache: Path) -> Path | str:
    """The program, or else the compiler's complaint."""
    line = shlex.join(recipe.command)
    variables = recipe.plan.compiler_variables
    # quick-link lies in the checkout, and does not change the program.
    key = [line.replace(str(QUICK_LINK), ""), variables, version_of(recipe.command[0]), recipe.text]
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    program = cache / f"{Path(recipe.command[1]).stem}-{digest}"
    cache.mkdir(parents=True, exist_ok=True)
    with open(f"{program}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                outcome = run_lines([line], Path(scratch), ENVIRONMENT | variables, SCRIPT_SECONDS)
                if not outcome.passed:
                    return outcome.log
                Path(scratch, "program").rename(program)
    return program
