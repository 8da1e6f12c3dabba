"""Runs clang-tidy, the slowest check, on each file whose inputs changed since it last passed."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from results import Result, Verdict
from running import BUILD, PROJECT, in_parallel, run

TIDY = "clang-tidy-19"
STATE = BUILD / "lint"
AIDS = Path(__file__).parent.relative_to(PROJECT) / "tidy.d"
PLUGIN = STATE / "own_code.so"
LIBRARIES = STATE / "libraries.pch"
TOOLS_HEADER = STATE / "include/omp-tools.h"
PLUGIN_ARGUMENTS = ("-std=c++17", "-isystem/usr/lib/llvm-19/include")
CUDA_HEADERS = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda") / "include"
MPI_HEADERS = Path("/usr/include/x86_64-linux-gnu/mpich")
PROGRAM_FOLDERS = ("lit-tests", "examples", "bench")


@dataclass(frozen=True)
class Unit:
    """A source file, and the compiler's arguments for it, without input and output."""

    source: Path
    compiler: str
    arguments: tuple[str, ...]
    is_program: bool = False  # an offload program, which CMake does not build


def built_units() -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        # Options for code generation would have to match those of the precompiled headers.
        before_output = words[: words.index("-o")]
        arguments = tuple(word for word in before_output if not re.match("-Werror|-O|-f", word))
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(PROJECT) and source.suffix in (".c", ".cpp"):
            relative = source.relative_to(PROJECT)
            units[relative] = Unit(relative, compiler, arguments)
    return units


def program_unit(source: Path) -> Unit:
    if source.suffix in (".c", ".h"):
        # Clang lacks a few of GCC's built-in functions, and glibc hides some macros from it.
        compiler, language = "gcc", ["-std=gnu17", "-Wno-implicit-function-declaration"]
    else:
        compiler, language = "g++", ["-std=gnu++17"]
    arguments = (
        *language,
        f"-I{PROJECT}/include",
        f"-I{PROJECT}/lit-tests/openmp/Inputs",
        f"-isystem{STATE}/include",
        f"-isystem{MPI_HEADERS}",
        f"-isystem{CUDA_HEADERS}",
    )
    if "REQUIRES: gcc16" in (PROJECT / source).read_text():
        arguments += ("-include", str(PROJECT / AIDS / "later_omp.h"))
    return Unit(source, compiler, arguments, is_program=True)


def write_omp_header(toolchains: Path) -> None:
    """Gives Clang the omp.h that the programs are written for: GCC's, the newest that CI has."""
    newer = sorted(toolchains.glob("gcc-14/root/usr/lib/gcc/*/14/include/omp.h"))
    header = newer[0] if newer else Path(run(["gcc", "-print-file-name=include/omp.h"])[1].strip())
    (STATE / "include").mkdir(parents=True, exist_ok=True)
    # Clang's malloc attribute takes no deallocator.
    (STATE / "include/omp.h").write_text(
        f'#define __malloc__(...) __malloc__\n#include "{header}"\n#undef __malloc__\n'
    )
    for name in ("openacc.h", "acc_prof.h"):
        (STATE / "include" / name).write_text(f'#include "{header.with_name(name)}"\n')
    TOOLS_HEADER.unlink(missing_ok=True)
    for found in toolchains.glob("clang-19/root/usr/lib/llvm-19/lib/clang/19/include/omp-tools.h"):
        TOOLS_HEADER.write_text(f'#include "{found}"\n')


def build_aids() -> str:
    """Builds the plugin and the precompiled headers if they are stale. Returns any errors."""
    jobs = {
        PLUGIN: (AIDS / "own_code.cpp", ["-shared", "-fPIC", *PLUGIN_ARGUMENTS]),
        LIBRARIES: (AIDS / "libraries.hpp", ["-std=c++23", "-fpch-instantiate-templates"]),
    }

    def build(product: Path) -> str:
        source, arguments = jobs[product]
        if product.exists() and product.stat().st_mtime > (PROJECT / source).stat().st_mtime:
            return ""
        status, output = run(["clang++-19", *arguments, source, "-o", product])
        return output if status != 0 else ""

    return "".join(in_parallel(build, list(jobs)))


def command_for(unit: Unit) -> list[str]:
    command = [TIDY, "--quiet", f"--load={PLUGIN}", str(PROJECT / unit.source), "--"]
    if "-std=c++23" in unit.arguments:
        command += ["-include-pch", str(LIBRARIES)]
    return [*command, *unit.arguments, "-Wno-unknown-warning-option"]


def missed_faults() -> str:
    """Shows that the aids have not blinded clang-tidy."""
    sample = AIDS / "faults.txt"
    output = run(command_for(Unit(sample, "g++", ("-xc++", "-std=c++23"))))[1]
    checks = re.findall(r"(?m)(?<=. // )[a-z-]+$", (PROJECT / sample).read_text())
    missed = [check for check in checks if f"[{check}" not in output]
    return f"{output}{sample}: not found: {', '.join(missed)}\n" if missed or not checks else ""


def inputs_of(unit: Unit) -> set[Path]:
    """The file and the project's headers that it includes; empty if they can't be listed."""
    status, rule = run([unit.compiler, *unit.arguments, "-MM", PROJECT / unit.source])
    words = shlex.split(rule.replace("\\\n", " "))[1:] if status == 0 else []
    return {path for word in words if (path := (PROJECT / word).resolve()).is_file()}


def fingerprint(unit: Unit, inputs: set[Path], version: str) -> str:
    settings = [PROJECT / folder / ".clang-tidy" for folder in unit.source.parents]
    digest = hashlib.sha256(f"{version}{unit}".encode())
    for path in (Path(__file__), STATE / "include/omp.h", *settings, *sorted(inputs)):
        if path.exists():
            digest.update(f"{path}\0".encode() + path.read_bytes())
    return digest.hexdigest()


def complaints(unit: Unit, version: str) -> str:
    inputs = inputs_of(unit)
    expected = fingerprint(unit, inputs, version)
    record = STATE / "passed" / f"{unit.source}.sha256"
    if inputs and record.exists() and record.read_text() == expected:
        return ""

    command = command_for(unit)
    status, output = run(command + ["-fopenmp", "-fopenmp-version=52"] * unit.is_program)
    # Clang refuses some directives that GCC takes. The rest of such a program is still checked.
    if unit.is_program and (status < 0 or "clang-diagnostic-error" in output):
        status, output = run(command)
    if status != 0:
        return f"{unit.source}:\n" + re.sub(r"(?m)^\d+ warnings? generated\.\n", "", output)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(expected)
    return ""


def includer_of(header: Path, units: Sequence[Unit]) -> Unit | None:
    """A unit through which a header gets checked, found by trying the likeliest first."""

    def distance(unit: Unit) -> tuple[bool, bool]:
        return unit.source.parent != header.parent, unit.source.stem != header.stem

    likely = sorted(units, key=distance)
    return next((unit for unit in likely if PROJECT / header in inputs_of(unit)), None)


def check(files: Sequence[Path], whole_tree: bool, toolchains: Path) -> Iterator[Result]:
    if not (BUILD / "compile_commands.json").exists():
        yield Result(TIDY, Verdict.FAILED, "build/ has no compile database, because CMake failed")
        return
    built = built_units()
    built[AIDS / "own_code.cpp"] = Unit(AIDS / "own_code.cpp", "g++", PLUGIN_ARGUMENTS)
    write_omp_header(toolchains)
    if trouble := build_aids() or missed_faults():
        yield Result(TIDY, Verdict.FAILED, trouble)
        return
    units = set()
    for file in files:
        if file in built:
            units.add(built[file])
        elif not TOOLS_HEADER.exists() and "<omp-tools.h>" in (PROJECT / file).read_text():
            yield Result(f"{TIDY} {file}", Verdict.SKIPPED, "it needs `./dev toolchains clang-19`")
        elif not CUDA_HEADERS.exists() and "<nvrtc.h>" in (PROJECT / file).read_text():
            yield Result(f"{TIDY} {file}", Verdict.SKIPPED, "it needs the CUDA toolkit")
        elif file.suffix == ".c" or (file.suffix != ".hpp" and file.parts[0] in PROGRAM_FOLDERS):
            units.add(program_unit(file))
        elif file.suffix == ".cpp":
            yield Result(f"{TIDY} {file}", Verdict.SKIPPED, "this build does not compile it")
        elif not whole_tree:
            unit = includer_of(file, list(built.values()))
            units.add(unit or program_unit(file))

    version = run([TIDY, "--version"])[1]
    # The programs are quick, so they come last and let the cores finish together.
    ordered = sorted(units, key=lambda unit: (unit.is_program, unit.source))
    found = "".join(in_parallel(lambda unit: complaints(unit, version), ordered))
    yield Result(TIDY, Verdict.FAILED if found else Verdict.PASSED, found)
