"""The software device's memory, loader and interpreter, through probe.cpp."""

import ctypes
import functools
import sys
from ctypes import c_char_p, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any, Self

SIGNATURES: dict[str, tuple[Any, ...]] = {
    "mnemonics": (c_char_p,),
    "decode": (c_char_p, c_char_p, c_char_p, c_uint64),
    "group_aperture": (c_uint64,),
    "private_aperture": (c_uint64,),
    "allocate": (c_uint64, c_uint64),
    "release": (None, c_uint64),
    "backing": (c_void_p, c_uint64, c_uint64),
    "load": (c_char_p, c_char_p, c_uint64, c_void_p),
    "unload": (None, c_void_p),
    "run": (c_char_p, c_void_p, c_char_p, c_void_p),
}


@functools.cache
def probe() -> ctypes.CDLL:
    """The library that the program's first argument names."""
    library = ctypes.CDLL(sys.argv[1])
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, f"probe_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def implemented_mnemonics() -> set[str]:
    return set(probe().probe_mnemonics().decode().split())


def decode(processor: str, code: bytes) -> tuple[int, list[str]]:
    """The bytes of distinct instructions in the code, and why any of them could not be run."""
    size, *lacks = probe().probe_decode(processor.encode(), code, len(code)).decode().split("\n")
    return int(size), lacks


def group_aperture() -> int:
    return int(probe().probe_group_aperture())


def private_aperture() -> int:
    return int(probe().probe_private_aperture())


def backing(address: int, size: int) -> int:
    if pointer := probe().probe_backing(address, size):
        return int(pointer)
    raise AssertionError(f"no allocation holds {size} bytes at {address:#x}")


def read(address: int, size: int) -> bytes:
    return ctypes.string_at(backing(address, size), size)


def write(address: int, data: bytes) -> None:
    ctypes.memmove(backing(address, len(data)), data, len(data))


class Memory:
    """Device memory that lives for a `with` block."""

    def __init__(self, data: bytes):
        self.size = len(data)
        self.address = int(probe().probe_allocate(self.size))
        write(self.address, data)

    def read(self) -> bytes:
        return read(self.address, self.size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        probe().probe_release(self.address)


class Launch(ctypes.Structure):
    _fields_ = [
        ("grid", c_uint32 * 3),
        ("workgroup", c_uint32 * 3),
        ("group_bytes", c_uint32),
        ("private_bytes", c_uint32),
        ("arguments", c_uint64),
        ("packet", c_uint64),
        ("queue", c_uint64),
        ("dispatch_id", c_uint64),
        ("resident_groups", c_uint32),
        ("stuck_seconds", c_uint32),
    ]


@dataclass(frozen=True)
class Symbol:
    address: int
    size: int
    is_kernel: int
    group_bytes: int
    private_bytes: int
    argument_bytes: int


@dataclass(frozen=True)
class Fault:
    kind: str
    address: int
    report: str


class Refused(Exception):
    """The loader's refusal: its kind, a colon and its reason."""


class Image:
    """A loaded code object."""

    def __init__(self, file: bytes):
        self.handle = c_void_p()
        reply = probe().probe_load(file, len(file), ctypes.byref(self.handle))
        if not self.handle:
            raise Refused(reply.decode(errors="replace"))
        self.header, *self.listing = reply.decode(errors="replace").split("\n")

    @functools.cached_property
    def symbols(self) -> dict[str, Symbol]:
        rows = [line.split(" ", 6) for line in self.listing]
        return {row[6]: Symbol(*map(int, row[:6])) for row in rows}

    def run(self, kernel: str, launch: Launch) -> Fault | None:
        reply = probe().probe_run(self.handle, f"{kernel}.kd".encode(), ctypes.byref(launch))
        if not reply:
            return None
        kind, address, report = reply.decode(errors="replace").split(" ", 2)
        return Fault(kind, int(address), report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        probe().probe_unload(self.handle)
