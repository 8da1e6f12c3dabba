"""Loading code objects, sound and damaged."""

import contextlib
import functools
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.assembler import assemble, kernel_source
from harness.device import Image, Launch, Refused, read, write
from harness.suite import Test

SIZES = {"group_segment_fixed_size": 1536, "private_segment_fixed_size": 48, "kernarg_size": 24}
VARIABLES = """
    .data; .p2align 3
    .globl table; .type table,@object; .size table, 24
    table: .quad secret + 4, zeros + 8, 0x1122334455667788
    .type secret,@object; .size secret, 8
    secret: .long 1, 2
    .bss; .p2align 3
    .globl zeros; .type zeros,@object; .size zeros, 8192
    zeros: .zero 8192
""".replace(";", "\n")


def source(processor: str = "gfx90a") -> str:
    return kernel_source("work", "s_endpgm", processor, SIZES) + VARIABLES


@functools.cache
def sound() -> bytes:
    return assemble(source(), "gfx90a")


def refusal_of(file: bytes) -> str:
    try:
        with Image(file):
            return "it was loaded"
    except Refused as refusal:
        return str(refusal)


def header(processor: str, version: int, features: str, expected: str) -> None:
    options = [f"--amdhsa-code-object-version={version}", f"-mattr={features}"]
    with Image(assemble(source(processor), processor, *options)) as image:
        assert image.header == f"version {version}, {processor}, {expected}", image.header


def third_version() -> None:
    """LLVM 19 no longer writes it. It has one bit for each mode."""
    file = bytearray(sound())
    file[8], file[49] = 1, 0b01
    with Image(bytes(file)) as image:
        assert image.header == "version 3, gfx90a, xnack on, sramecc off", image.header


def symbols() -> None:
    with Image(sound()) as image:
        kernel, table = image.symbols["work.kd"], image.symbols["table"]
        assert kernel.is_kernel and not table.is_kernel
        assert (kernel.group_bytes, kernel.private_bytes, kernel.argument_bytes) == (1536, 48, 24)
        assert read(kernel.address, 4) == struct.pack("I", 1536)
        assert (table.size, image.symbols["zeros"].size) == (24, 8192)


def relocations() -> None:
    """The first pointer has a relative relocation, and the second an absolute one."""
    with Image(sound()) as image:
        zeros = image.symbols["zeros"].address
        first, second, number = struct.unpack("3Q", read(image.symbols["table"].address, 24))
        assert read(first, 4) == struct.pack("I", 2)
        assert (second, number) == (zeros + 8, 0x1122334455667788)
        assert read(zeros, 8192) == bytes(8192)


def halves_of_an_address() -> None:
    """The relocations for the low and the high word, made from the absolute one."""
    second = struct.unpack_from("Q", sound(), entry("section", 4) + 24)[0] + 24
    for kind, shift in ((1, 0), (2, 32)):
        file = bytearray(sound())
        struct.pack_into("I", file, second + 8, kind)
        with Image(bytes(file)) as image:
            half = (image.symbols["zeros"].address + 8 >> shift) % 2**32
            assert read(image.symbols["table"].address + 8, 8) == struct.pack("Q", half)


def each_load_is_a_copy() -> None:
    with Image(sound()) as one, Image(sound()) as other:
        tables = [image.symbols["table"].address for image in (one, other)]
        assert read(tables[0], 8) != read(tables[1], 8)
    with contextlib.suppress(AssertionError):
        read(tables[0], 8)
        raise RuntimeError("the memory of an image outlives it")


def undefined_symbol() -> None:
    refusal = refusal_of(assemble(f"{source()}\n.data\n.quad elsewhere\n", "gfx90a"))
    assert refusal.startswith("undefined_symbol: ") and "elsewhere" in refusal, refusal


def too_large() -> None:
    """Clearing 64 GiB would get the process killed."""
    refusal = refusal_of(assemble(f"{source()}\n.comm huge, {1 << 36}, 8\n", "gfx90a"))
    assert refusal.startswith("no_memory: "), refusal


def large_array_of_zeros() -> None:
    """Its whole pages are cleared in another way than its ends."""
    size = (5 << 20) + 1000
    with Image(assemble(f"{source()}\n.comm large, {size}, 8\n", "gfx90a")) as image:
        assert read(image.symbols["large"].address, size) == bytes(size)
        assert read(image.symbols["zeros"].address, 8192) == bytes(8192)
        assert read(image.symbols["table"].address + 16, 8) == struct.pack("Q", 0x1122334455667788)


def without_llvm() -> None:
    """In a process of its own, where an empty file hides the library."""
    script = "import sys; from cases.code_objects import refusal_of as why; "
    script += "print(why(sys.stdin.buffer.read()))"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "libLLVM.so.19.1").touch()
        refusal = subprocess.check_output(
            [sys.executable, "-B", "-c", script, os.path.abspath(sys.argv[1])],
            input=sound(),
            cwd=Path(__file__).parents[1],
            env={**os.environ, "LD_LIBRARY_PATH": folder},
        ).decode()
    assert refusal.startswith("no_decoder: ") and "libllvm19" in refusal, refusal


def not_linked() -> None:
    refusal = refusal_of(assemble(source(), "gfx90a", link=False))
    assert refusal.startswith("malformed: "), refusal


def another_family() -> None:
    refusal = refusal_of(assemble(".text\ns_endpgm\n", "gfx1100"))
    assert refusal.startswith("no_decoder: ") and "gfx1100" in refusal, refusal


def cut_short() -> None:
    for length in (*range(130), *range(130, len(sound()), 61), len(sound()) - 1):
        refusal = refusal_of(sound()[:length])
        assert refusal.startswith("malformed: "), f"{length} bytes: {refusal}"


def entry(table: str, kind: int) -> int:
    """Where the first segment or section of a kind is described in the sound file."""
    file, (at, size, type_at) = sound(), (32, 56, 0) if table == "segment" else (40, 64, 4)
    entries = range(struct.unpack_from("Q", file, at)[0], len(file), size)
    return next(one for one in entries if struct.unpack_from("I", file, one + type_at)[0] == kind)


def damages() -> dict[str, tuple[str, int, int]]:
    """For each field: its format, its offset and a wrong value."""
    load, relocation_table = entry("segment", 1), entry("section", 4)
    relocation = struct.unpack_from("Q", sound(), relocation_table + 24)[0]
    return {
        "magic": ("B", 1, 0),
        "class": ("B", 4, 1),
        "byte order": ("B", 5, 2),
        "operating system": ("B", 7, 0),
        "version": ("B", 8, 99),
        "machine": ("H", 18, 62),
        "place of the segments": ("Q", 32, 2**64 - 8),
        "place of the sections": ("Q", 40, 2**64 - 8),
        "number of segments": ("H", 56, 0xFFF0),
        "offset of a segment": ("Q", load + 8, 2**64 - 8),
        "address of a segment": ("Q", load + 16, 2**64 - 8),
        "file size of a segment": ("Q", load + 32, 1 << 40),
        "memory size of a segment": ("Q", load + 40, 1),
        "place of a relocation": ("Q", relocation, 1 << 30),
        "place of a relocation, wrapping round": ("Q", relocation, 2**64 - 4),
        "type of a relocation": ("I", relocation + 8, 99),
        "symbol of a relocation": ("I", relocation + 24 + 12, 9999),
    }


def wrong_fields() -> None:
    outcomes = {}
    for name, (layout, offset, value) in damages().items():
        file = bytearray(sound())
        struct.pack_into(layout, file, offset, value)
        outcomes[name] = refusal_of(bytes(file))
    missed = {name: text for name, text in outcomes.items() if not text.startswith("malformed: ")}
    assert not missed, str(missed)


def entry_outside_the_code() -> None:
    """As on a GPU, this shows only when the kernel runs."""
    with Image(sound()) as image:
        write(image.symbols["work.kd"].address + 16, struct.pack("Q", 1 << 30))
        fault = image.run("work", Launch((1, 1, 1), (1, 1, 1), 1536, 48, resident_groups=1))
    assert fault and fault.kind == "bad_function_pointer", str(fault)


def random_damage() -> None:
    """Whatever the damage, the file is refused, or its symbols lie in memory that it owns."""
    chance, refused = random.Random(1), 0
    places = [at for at in range(0, len(sound()), 8) if any(sound()[at : at + 8])]
    for _ in range(2000):
        file = bytearray(sound())
        at = min(chance.choice(places) + chance.randrange(8), len(file) - 1)
        file[at] = chance.choice((0, 1, 0x7F, 0xFF, file[at] ^ 0x10))
        try:
            with Image(bytes(file)) as image:
                for symbol in image.symbols.values():
                    read(symbol.address, symbol.size)
        except Refused:
            refused += 1
        except AssertionError as error:
            raise AssertionError(f"with byte {at} as {file[at]:#x}: {error}") from error
    assert 100 < refused < 1900, f"{refused} of 2000 were refused"


def tests() -> Iterator[Test]:
    for name, arguments in {
        "any_mode": ("gfx90a", 5, "", "xnack any, sramecc any"),
        "modes_on_and_off": ("gfx90a", 4, "+xnack,-sramecc", "xnack on, sramecc off"),
        "modes_off_and_on": ("gfx906", 4, "-xnack,+sramecc", "xnack off, sramecc on"),
    }.items():
        yield f"CodeObject.{name}", functools.partial(header, *arguments)
    loaded = (third_version, symbols, relocations, halves_of_an_address, each_load_is_a_copy)
    refused = (undefined_symbol, too_large, another_family, not_linked, cut_short, wrong_fields)
    others = (large_array_of_zeros, without_llvm, entry_outside_the_code, random_damage)
    for test in (*loaded, *refused, *others):
        yield f"CodeObject.{test.__name__}", test
