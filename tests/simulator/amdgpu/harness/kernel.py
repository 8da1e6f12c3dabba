"""Runs whole kernels, for what one wave can't show.

A kernel's one argument is the address of a block of zeros, in which it leaves its results.
"""

import functools
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.assembler import PROCESSORS, assemble, kernel_source
from harness.device import Image, Launch, Memory
from harness.suite import Test

BLOCK_WORDS = 4096
# The first word of the packet and of the queue, and the dispatch's number.
PACKET_WORD, QUEUE_WORD, DISPATCH_ID = 0xAA01, 0xBB02, 0xCC03_0000_0004
# With the usual descriptor, this puts the block's address in s[20:21].
FIND_BLOCK = "s_load_dwordx2 s[20:21], s[0:1], 0; s_waitcnt 0"


@dataclass(frozen=True)
class Kernel:
    name: str
    code: str
    # The block's first words. The rest must stay zero.
    expected: Sequence[int] = ()
    grid: tuple[int, int, int] = (64, 1, 1)
    workgroup: tuple[int, int, int] = (64, 1, 1)
    descriptor: Mapping[str, int] = field(default_factory=dict)
    group_bytes: int = 0
    private_bytes: int = 0
    resident_groups: int = 2
    # The kind of fault that must end it, what the report must say, and the address in the block.
    fault: str = ""
    report: Sequence[str] = ()
    fault_offset: int | None = None
    processors: Sequence[str] = PROCESSORS


def check(kernel: Kernel, symbol: str, image: Image, processor: str) -> None:
    with (
        Memory(bytes(4 * BLOCK_WORDS)) as block,
        Memory(struct.pack("Q", block.address)) as arguments,
        Memory(struct.pack("I60x", PACKET_WORD)) as packet,
        Memory(struct.pack("I252x", QUEUE_WORD)) as queue,
    ):
        launch = Launch(kernel.grid, kernel.workgroup, kernel.group_bytes, kernel.private_bytes)
        launch.arguments, launch.packet = arguments.address, packet.address
        launch.queue, launch.dispatch_id = queue.address, DISPATCH_ID
        launch.resident_groups = kernel.resident_groups
        launch.stuck_seconds = 0 if kernel.fault == "stuck" else 10
        fault = image.run(symbol, launch)
        words = struct.unpack(f"{BLOCK_WORDS}I", block.read())

    outcome = f"{processor}: {f'{fault.kind}: {fault.report}' if fault else 'no fault'}"
    assert (fault.kind if fault else "") == kernel.fault, f"{outcome}\nexpected '{kernel.fault}'"
    if fault:
        for part in (symbol, *kernel.report):
            assert part in fault.report, f"{outcome}\nthe report does not say '{part}'"
        if kernel.fault_offset is not None:
            offset = fault.address - block.address
            assert offset == kernel.fault_offset, f"{outcome}\nits address is at offset {offset}"
    expected = [*kernel.expected, *[0] * (BLOCK_WORDS - len(kernel.expected))]
    for index, (word, wanted) in enumerate(zip(words, expected, strict=True)):
        assert word == wanted, f"{processor}: word {index} is {word:#x}, not {wanted:#x}"


def tests_of(group: str, kernels: Iterable[Kernel]) -> Iterator[Test]:
    symbols = {f"{kernel.name}$kernel": kernel for kernel in kernels}

    @functools.cache
    def image(processor: str) -> Image:
        sources = (
            kernel_source(symbol, kernel.code, processor, kernel.descriptor)
            for symbol, kernel in symbols.items()
            if processor in kernel.processors
        )
        return Image(assemble("".join(sources), processor))

    def run(symbol: str) -> None:
        for processor in symbols[symbol].processors:
            check(symbols[symbol], symbol, image(processor), processor)

    for symbol, kernel in symbols.items():
        yield f"{group}.{kernel.name}", functools.partial(run, symbol)
