"""That the tests cover the software device, and that it covers GCC's device libraries."""

import functools
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from harness.assembler import assemble
from harness.device import decode, implemented_mnemonics
from harness.suite import MissingTool, Test

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLCHAINS = Path(os.environ.get("GANGWAY_TOOLCHAINS") or CACHE / "gangway/toolchains")
EXECUTABLE = 4


def code_in_object(file: bytes) -> Iterator[bytes]:
    (table,), (count,) = struct.unpack_from("Q", file, 40), struct.unpack_from("H", file, 60)
    for flags, offset, size in struct.iter_unpack("8xQ8xQQ24x", file[table : table + 64 * count]):
        if flags & EXECUTABLE:
            yield file[offset : offset + size]


def code_in_archive(path: Path) -> Iterator[bytes]:
    """After 8 bytes of magic, each member has a header of 60, and is padded to an even size."""
    with path.open("rb") as archive:
        archive.read(8)
        while header := archive.read(60):
            size = int(header[48:58])
            member = archive.read(size + size % 2)
            if member.startswith(b"\x7fELF"):
                yield from code_in_object(member)


def libraries_of(version: int, processor: str) -> Path:
    root = Path("/") if version == 12 else TOOLCHAINS / f"gcc-{version}/root"
    base = root / f"usr/lib/gcc/x86_64-linux-gnu/{version}/accel/amdgcn-amdhsa"
    # The default processor's libraries have no folder of their own.
    return base / processor if (base / processor).exists() else base


def device_libraries(version: int, processor: str) -> None:
    """An instruction is decoded only when it is first run, so one that the software device lacks,
    or an odd operand, could hide in a function that no test calls."""
    folder = libraries_of(version, processor)
    if not (folder / "libgomp.a").exists():
        raise MissingTool(f"GCC {version}'s libraries for AMD GPUs are not in {folder}")
    # libg.a is a copy of libc.a.
    archives = [path for path in folder.glob("*.a") if path.name != "libg.a"]
    size, lacks = decode(processor, b"".join(b"".join(code_in_archive(path)) for path in archives))
    assert not lacks, "\n".join(lacks[:40])
    assert size > 200_000, f"{folder} has only {size} bytes of distinct instructions"


def lacks_are_found() -> None:
    lines = [
        "s_nop 0",
        "v_cubeid_f32 v1, v2, v3, v4",
        "s_nop 0",
        "ds_add_u32 v2, v3 gds",
        ".long -1",
    ]
    file = assemble("\n".join([*lines, "s_endpgm"]), "gfx906", link=False)
    size, lacks = decode("gfx906", b"".join(code_in_object(file)))
    assert size == 28 and len(lacks) == 3, str((size, lacks))
    assert "v_cubeid_f32" in lacks[0] and "gds" in lacks[1] and "0xffffffff" in lacks[2], str(lacks)


def every_instruction_has_a_test(tested: set[str]) -> None:
    mnemonics = implemented_mnemonics()
    assert len(mnemonics) > 300, f"the software device lists only {len(mnemonics)} instructions"
    assert mnemonics <= tested, f"these have no test: {' '.join(sorted(mnemonics - tested))}"


def tests(tested: set[str]) -> Iterator[Test]:
    """A test of an instruction is named after it."""
    yield "Coverage.every_instruction_has_a_test", lambda: every_instruction_has_a_test(tested)
    yield "Coverage.lacks_are_found", lacks_are_found
    compilers = {12: "gfx906", 14: "gfx90a"}
    # CI does without GCC 16, which changes without notice.
    if libraries_of(16, "gfx90a").exists():
        compilers[16] = "gfx90a"
    for version, processor in compilers.items():
        yield (
            f"Coverage.libraries_of_gcc{version}",
            functools.partial(device_libraries, version, processor),
        )
