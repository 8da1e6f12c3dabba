"""Runs a few instructions in one wave, from a given state, and checks the whole state afterwards.

A place is `v0` to `v11`, `s16` to `s47`, a pair such as `v[2:3]`, `vcc`, `exec`, `scc`, `m0` or
`memory`. A vector place holds 64 values, and `memory` holds 512 words. The code finds the address
of that memory in s[8:9] and its lane's number in v12. It may change s[48:63], v[16:31] and
a[0:31].
"""

import functools
import re
import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from harness.assembler import PROCESSORS, assemble, kernel_source, lines_of
from harness.device import Image, Launch, Memory
from harness.suite import Test

LANES = range(64)
ALL_LANES = (1 << 64) - 1
MEMORY_WORDS = 512
GROUP_BYTES = 4096
PRIVATE_BYTES = 64

# A frame is the state in memory, in words: scalars, then twelve registers a lane, then `memory`.
SPECIAL = {"vcc": (32, 2), "exec": (34, 2), "scc": (36, 1), "m0": (37, 1), "code": (38, 1)}
VECTORS_AT = 64
VECTOR_REGISTERS = 12
MEMORY_AT = VECTORS_AT + VECTOR_REGISTERS * len(LANES)
FRAME_WORDS = MEMORY_AT + MEMORY_WORDS
# Few enough to fit a small allocation, which is much quicker to get.
FRAMES_AT_ONCE = 20

Values = int | Sequence[int]
# The values are Values, which `put` checks; mypy would infer `object` for a mixed table.
State = Mapping[str, Any]


class Loose(int):
    """An expected value that stands for several, where the manual allows them."""

    accepts: Callable[[int], bool]

    def __new__(cls, usual: int, accepts: Callable[[int], bool]) -> Self:
        value = super().__new__(cls, usual)
        value.accepts = accepts
        return value


@dataclass(frozen=True, slots=True)
class Trial:
    """EXEC has all lanes unless it is given. Places that `expected` leaves out must not change."""

    code: str
    given: State = field(default_factory=dict)
    expected: State = field(default_factory=dict)
    processors: Sequence[str] = PROCESSORS


@functools.cache
def words_of(place: str) -> list[slice]:
    """Where the place's low words, and its high words if it has any, are in a frame."""
    if place == "memory":
        return [slice(MEMORY_AT, FRAME_WORDS)]
    if place in SPECIAL:
        start, count = SPECIAL[place]
        return [slice(word, word + 1) for word in range(start, start + count)]
    numbers = [int(number) for number in re.findall(r"\d+", place)]
    assert numbers[-1] - numbers[0] <= 1, f"{place} is more than a pair"
    if place[0] == "s":
        assert numbers[0] >= 16 and numbers[-1] < 48, f"{place} is not in a frame"
        return [slice(number - 16, number - 15) for number in numbers]
    assert numbers[-1] < VECTOR_REGISTERS, f"{place} is not in a frame"
    return [slice(VECTORS_AT + number, MEMORY_AT, VECTOR_REGISTERS) for number in numbers]


def put(frame: "array[int]", state: State) -> None:
    for place, values in state.items():
        low, *high = words_of(place)
        words = array("I", array("Q", [values] if isinstance(values, int) else values).tobytes())
        assert high or not any(words[1::2]), f"a value is too large for {place}"
        assert len(words) == 2 * len(frame[low]), f"{place} has the wrong number of values"
        frame[low] = words[::2]
        if high:
            frame[high[0]] = words[1::2]


def get(frame: "array[int]", place: str) -> list[int]:
    low, *high = (frame[words] for words in words_of(place))
    return [a | b << 32 for a, b in zip(low, high[0], strict=True)] if high else list(low)


BACKGROUND = array("I", ((word + 1) * 0x9E3779B1 & 0xFFFFFFFF for word in range(FRAME_WORDS)))
put(BACKGROUND, {"exec": ALL_LANES, "scc": 0, "m0": 0xFFFFFFFF})
EVERY_PLACE = [
    *(f"s{number}" for number in range(16, 48)),
    *(f"v{number}" for number in range(VECTOR_REGISTERS)),
    *("vcc", "exec", "scc", "m0", "memory"),
]


def background(place: str) -> list[int]:
    """What a place holds unless it is given."""
    return get(BACKGROUND, place)


def runner_code() -> str:
    """For each frame: loads the state, calls the frame's code, and stores the state."""
    quarters = [(f"v[{n}:{n + 3}]", 4 * (VECTORS_AT + n)) for n in range(0, VECTOR_REGISTERS, 4)]
    scalars = [f"s{n}" for n in (*range(16, 48), *range(64, 70))]
    return f"""
        s_mov_b64 s[84:85], s[4:5]; s_mov_b64 s[86:87], s[6:7]; s_mov_b32 s88, s9
        s_load_dwordx4 s[4:7], s[84:85], 0; s_waitcnt lgkmcnt(0)
        v_mov_b32 v12, v0; v_mul_u32_u24 v13, {4 * VECTOR_REGISTERS}, v0; v_lshlrev_b32 v14, 2, v0
        s_add_u32 flat_scratch_lo, s86, s88; s_addc_u32 flat_scratch_hi, s87, 0
        s_add_u32 s0, s0, s88; s_addc_u32 s1, s1, 0
      .Lframe:
        s_load_dwordx16 s[16:31], s[4:5], 0; s_load_dwordx16 s[32:47], s[4:5], 64
        s_load_dwordx8 s[64:71], s[4:5], 128
        {";".join(f"global_load_dwordx4 {v}, v13, s[4:5] offset:{at}" for v, at in quarters)}
        s_waitcnt 0
        s_add_u32 s8, s4, {4 * MEMORY_AT}; s_addc_u32 s9, s5, 0
        s_getpc_b64 s[10:11]
      .Lbase:
        s_lshl_b32 s70, s70, 2; s_add_u32 s70, s70, .Ltable - .Lbase
        s_load_dword s70, s[10:11], s70; s_waitcnt 0
        s_add_u32 s10, s10, s70; s_addc_u32 s11, s11, 0
        s_mov_b64 vcc, s[64:65]; s_mov_b64 exec, s[66:67]; s_mov_b32 m0, s69; s_cmp_lg_u32 s68, 0
        s_swappc_b64 s[12:13], s[10:11]
        s_waitcnt 0
        s_mov_b64 s[64:65], vcc; s_mov_b64 s[66:67], exec; s_cselect_b32 s68, 1, 0
        s_mov_b32 s69, m0; s_mov_b64 exec, -1
        {";".join(f"global_store_dwordx4 v13, {v}, s[4:5] offset:{at}" for v, at in quarters)}
        global_load_dword v15, v14, s[4:5]; s_waitcnt 0
        {";".join(f"v_writelane_b32 v15, {s}, {lane}" for lane, s in enumerate(scalars))}
        global_store_dword v14, v15, s[4:5]
        s_add_u32 s4, s4, {4 * FRAME_WORDS}; s_addc_u32 s5, s5, 0
        s_sub_u32 s6, s6, 1; s_cmp_lg_u32 s6, 0; s_cbranch_scc1 .Lframe
        s_endpgm
    """


# These put the scratch buffer in s[0:3], the arguments in s[4:5], flat scratch in s[6:7], and the
# wave's offset in scratch memory in s9.
RUNNER_DESCRIPTOR = {
    "user_sgpr_private_segment_buffer": 1,
    "user_sgpr_flat_scratch_init": 1,
    "system_sgpr_private_segment_wavefront_offset": 1,
    "group_segment_fixed_size": GROUP_BYTES,
    "private_segment_fixed_size": PRIVATE_BYTES,
}


class Runner:
    """One kernel that holds the code of many trials, so that the assembler runs only once."""

    def __init__(self, trials: Iterable[Trial]):
        self.processors = {trial.code: trial.processors for trial in trials}
        self.numbers = {code: number for number, code in enumerate(self.processors)}
        self.images: dict[str, Image] = {}

    def image(self, processor: str) -> Image:
        if processor not in self.images:
            parts = [runner_code(), ".Ltable:"]
            parts += [f".long .Lcode{number} - .Lbase" for number in self.numbers.values()]
            for code, number in self.numbers.items():
                body = lines_of(code) if processor in self.processors[code] else ""
                parts.append(f".Lcode{number}:\n{body}\ns_setpc_b64 s[12:13]")
            source = kernel_source("trials", "\n".join(parts), processor, RUNNER_DESCRIPTOR)
            self.images[processor] = Image(assemble(source, processor))
        return self.images[processor]

    def check(self, trials: Sequence[Trial]) -> None:
        assert trials, "the test has no trial"
        frames = []
        for trial in trials:
            before = BACKGROUND[:]
            put(before, trial.given)
            before[SPECIAL["code"][0]] = self.numbers[trial.code]
            after = before[:]
            put(after, trial.expected)
            frames.append((trial, before, after))
        for processor in PROCESSORS:
            own = [frame for frame in frames if processor in frame[0].processors]
            for start in range(0, len(own), FRAMES_AT_ONCE):
                self.check_frames(own[start : start + FRAMES_AT_ONCE], processor)

    def check_frames(
        self, frames: Sequence[tuple[Trial, "array[int]", "array[int]"]], processor: str
    ) -> None:
        start = b"".join(before for _, before, _ in frames)
        with Memory(start) as state, Memory(struct.pack("QQ", state.address, len(frames))) as given:
            shape = (len(LANES), 1, 1)
            launch = Launch(shape, shape, GROUP_BYTES, PRIVATE_BYTES, given.address)
            launch.resident_groups, launch.stuck_seconds = 1, 10
            fault = self.image(processor).run("trials", launch)
            results = state.read()
        assert not fault, f"{processor}: {fault.kind}: {fault.report}"
        for index, (trial, _, after) in enumerate(frames):
            actual = results[4 * FRAME_WORDS * index : 4 * FRAME_WORDS * (index + 1)]
            if actual != after.tobytes():
                compare(trial, after, array("I", actual), processor)


def compare(trial: Trial, wanted: "array[int]", actual: "array[int]", processor: str) -> None:
    def check(place: str, values: Sequence[int]) -> None:
        results = get(actual, place)
        for index, (value, result) in enumerate(zip(values, results, strict=True)):
            if result != value and not (isinstance(value, Loose) and value.accepts(result)):
                where = f"{place}[{index}]" if len(values) > 1 else place
                lane = index if len(values) == len(LANES) else None
                raise AssertionError(
                    f"{processor}: {trial.code}\n  given {describe(trial.given, lane)}\n"
                    f"  {where} is {result:#x}, not {value:#x}"
                )
        put(wanted, {place: results})

    for place, values in trial.expected.items():
        check(place, [values] if isinstance(values, int) else values)
    if wanted != actual:
        for place in EVERY_PLACE:
            check(place, get(wanted, place))


def describe(state: State, lane: int | None) -> str:
    def shown(values: Values) -> str:
        if isinstance(values, int):
            return f"{values:#x}"
        if lane is not None and len(values) == len(LANES):
            return f"{values[lane]:#x}"
        return f"[{', '.join(f'{value:#x}' for value in values[: len(LANES)])}]"

    return ", ".join(f"{place} = {shown(values)}" for place, values in state.items())


def tests_of(group: str, trials: Iterable[tuple[str, Trial]]) -> Iterator[Test]:
    """One test for each name."""
    named: dict[str, list[Trial]] = {}
    for name, trial in trials:
        named.setdefault(name, []).append(trial)
    runner = Runner(trial for own in named.values() for trial in own)
    for name, own in named.items():
        yield f"{group}.{name}", functools.partial(runner.check, own)
