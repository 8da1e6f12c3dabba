"""Neighbours that the interpreter may run as one step must act as they do one at a time."""

import itertools
from collections.abc import Iterator, Sequence

from harness.trial import ALL_LANES, LANES, Trial, background

WORD = 0xFFFFFFFF
# An instruction is its mnemonic and its operands.
Instruction = tuple[str, ...]
Named = Iterator[tuple[str, Trial]]


class Model:
    """One wave, with the few instructions that have shortcuts."""

    def __init__(self, active: int, words: Sequence[int]):
        self.active = active
        self.scalars = {f"s{number}": background(f"s{number}")[0] for number in range(20, 28)}
        self.scalars |= {"vcc_lo": 0x13579BDF, "vcc_hi": 0x2468ACE0}
        self.vectors = {
            f"v{number}": [(word - 3 * lane) & WORD for lane in LANES]
            for number, word in enumerate(words)
        }

    def state(self) -> dict[str, int | list[int]]:
        scalars = dict(self.scalars)
        vcc = scalars.pop("vcc_lo") | scalars.pop("vcc_hi") << 32
        return {**scalars, **self.vectors, "vcc": vcc, "exec": self.active}

    def read(self, operand: str, lane: int = 0) -> int:
        if operand in self.vectors:
            return self.vectors[operand][lane]
        return self.scalars[operand] if operand in self.scalars else int(operand) & WORD

    def write(self, register: str, values: Sequence[int], lanes: int) -> None:
        old = self.vectors[register]
        self.vectors[register] = [values[n] & WORD if lanes >> n & 1 else old[n] for n in LANES]

    def add(self, result: str, carry: str, left: str, right: str, carry_in: str = "") -> None:
        low, high = (self.read(half) for half in halves(carry_in)) if carry_in else (0, 0)
        sums = [
            self.read(left, n) + self.read(right, n) + ((high << 32 | low) >> n & 1) for n in LANES
        ]
        self.write(result, sums, self.active)
        mask = sum(sums[lane] >> 32 << lane for lane in LANES) & self.active
        self.scalars |= dict(zip(halves(carry), (mask & WORD, mask >> 32), strict=True))

    def run(self, mnemonic: str, result: str, *rest: str) -> None:
        if mnemonic == "s_mov_b32":
            self.scalars[result] = self.read(rest[0])
        elif mnemonic == "v_readlane_b32":
            self.scalars[result] = self.read(rest[0], self.read(rest[1]) % 64)
        elif mnemonic == "v_writelane_b32":
            self.write(result, [self.read(rest[0])] * 64, 1 << self.read(rest[1]) % 64)
        elif mnemonic == "v_mov_b32":
            self.write(result, [self.read(rest[0], lane) for lane in LANES], self.active)
        else:
            self.add(result, *rest)


def halves(pair: str) -> list[str]:
    return ["vcc_lo", "vcc_hi"] if pair == "vcc" else [f"s{n}" for n in pair[2:-1].split(":")]


def trials_of(name: str, code: Sequence[Instruction], *starts: Sequence[int]) -> Named:
    text = ";".join(f"{mnemonic} {', '.join(operands)}" for mnemonic, *operands in code)
    for words, active in itertools.product(starts, (1, 2, ALL_LANES)):
        model = Model(active, words)
        given = model.state()
        for instruction in code:
            model.run(*instruction)
        yield name, Trial(text, given, model.state())


def moves() -> Named:
    """In each order, so that the second may read or replace what the first wrote."""
    choices = [
        ("s_mov_b32", "s20", "s21"),
        ("s_mov_b32", "s21", "-7"),
        ("v_readlane_b32", "s21", "v0", "0"),
        ("v_readlane_b32", "s20", "v1", "63"),
        ("v_readlane_b32", "s21", "v1", "s20"),
        ("v_writelane_b32", "v0", "s20", "0"),
        ("v_writelane_b32", "v1", "s21", "-1"),
        ("v_mov_b32", "v0", "v1"),
        ("v_mov_b32", "v1", "s20"),
        ("v_mov_b32", "v2", "v0"),
    ]
    for code in (*itertools.product(choices, repeat=2), choices, choices[::-1]):
        yield from trials_of("moves", code, (1000, 2000, 3000))


def wide_sums() -> Named:
    starts = ((WORD, WORD, 1, 0), (WORD, 5, 2, 6), (7, WORD, 8, 1))
    low, high = "v_add_co_u32", "v_addc_co_u32"
    for carry, other in (("vcc", "s[24:25]"), ("s[24:25]", "s[26:27]")):
        first = (low, "v0", carry, "v0", "v2")
        second = (high, "v1", carry, "v1", "v3", carry)
        for code in (
            (first, second),
            ((low, "v3", carry, "s20", "v2"), second),
            ((low, "v0", carry, halves(carry)[1], "v2"), second),
            (first, (high, "v0", carry, "-1", "v0", carry)),
            # Here the first half's carry must be left for others to see.
            (first, (high, "v1", other, "v1", "v3", carry)),
            (first, (high, "v1", carry, "v1", "v3", other)),
            (first, second, second),
        ):
            yield from trials_of("wide_sums", code, *starts)


def long_blocks() -> Named:
    """The interpreter cuts a long run of instructions, perhaps between the two of a pair."""
    sum_of_halves: list[Instruction] = [
        ("v_add_co_u32", "v0", "vcc", "v0", "v2"),
        ("v_addc_co_u32", "v1", "vcc", "v1", "v3", "vcc"),
    ]
    for count in (0, 1):
        code = [*count * [("s_mov_b32", "s20", "1")], *520 * sum_of_halves]
        yield from trials_of("long_blocks", code, (0, 0, 0xF0000000, 1))


def trials() -> Named:
    return itertools.chain(moves(), wide_sums(), long_blocks())
