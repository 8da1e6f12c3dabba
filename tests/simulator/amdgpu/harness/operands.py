"""The types of operands, and the values at their edges."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from harness.real import F32, F64, Format, Real, power, real

Row = tuple[int, ...]
MOST_ROWS = 640


@dataclass(frozen=True, eq=False)
class Type:
    width: int
    edges: Sequence[int]
    is_signed: bool = False
    kind: Format | None = None
    has_constants: bool = True

    def decode(self, bits: int) -> int | Real:
        """What a rule gets for a register's bits."""
        if self.kind:
            return real(self.kind, bits)
        return signed(bits, self.width) if self.is_signed else unsigned(bits, self.width)

    def place(self, letter: str, number: int) -> str:
        return f"{letter}[{number}:{number + 1}]" if self.width == 64 else f"{letter}{number}"

    def inline_constant(self, turn: int) -> tuple[str, int]:
        """One of the constants that need no literal, as text and as bits."""
        if turn % 2 or self.width == 16:
            number = (0, 1, -1, 64, -16, 31)[turn // 2 % 6]
            return str(number), unsigned(number, max(self.width, 32))
        value = (0.5, -1.0, 2.0, -4.0)[turn // 2 % 4]
        return str(value), (F64 if self.width == 64 else F32).of(value)

    def literal(self) -> tuple[str, int]:
        """A literal has 32 bits, which each type of 64 widens in its own way."""
        if self.width < 64:
            bits = unsigned(0xC0498765, self.width)
            return hex(bits), bits
        if self.kind:
            return "0xc0498765", 0xC0498765_00000000
        return "0xc0498765", 0xFFFFFFFF_C0498765 if self.is_signed else 0xC0498765


def unsigned(number: int, width: int) -> int:
    return number & (1 << width) - 1


def signed(number: int, width: int) -> int:
    half = 1 << width - 1
    return unsigned(number + half, width) - half


def integer_edges(width: int) -> list[int]:
    half = 1 << width - 1
    values = [0, 1, 2, -1, -2, half, half - 1, half + 1, 0x0123456789ABCDEF >> 64 - width]
    values += [0xFEDCBA98_F6543210]
    if width > 16:
        values += [0x800000, 0xFFFF80] if width == 32 else [0xFFFFFFFF, 1 << 32, 1 << 31]
    return [unsigned(value, width) for value in values]


def real_edges(kind: Format) -> list[int]:
    one = kind.of(1)
    either_sign = [0, 1, kind.smallest_normal, one, kind.of(2.5), kind.infinity - 1, kind.infinity]
    return [
        *either_sign,
        *(bits | kind.sign for bits in either_sign),
        *(kind.smallest_normal - 1, one - 1, one + 1, kind.of(0.5), kind.of(3)),
        kind.of(power(-kind.precision)),
        kind.of(Fraction(-1, 3)),
        kind.of(Fraction(355, 113)),
        kind.infinity | kind.quiet | 5,
        kind.sign | kind.infinity | 9,
    ]


# An operand of 16 bits ignores the rest of its register.
HALF_EDGES = [edge | index * 0x19990000 for index, edge in enumerate(integer_edges(16))]
U16, I16 = Type(16, HALF_EDGES), Type(16, HALF_EDGES, True)
U32, I32 = Type(32, integer_edges(32)), Type(32, integer_edges(32), True)
U64, I64 = Type(64, integer_edges(64)), Type(64, integer_edges(64), True)
SINGLE, DOUBLE = Type(32, real_edges(F32), kind=F32), Type(64, real_edges(F64), kind=F64)
COUNT = Type(32, [0, 1, 7, 15, 16, 24, 31, 32, 33, 63, 64, 0xFFFFFFE3])
# SCC, or a lane's bit of a mask.
BIT = Type(1, [0, 1])
TYPES = {"u16": U16, "i16": I16, "u32": U32, "i32": I32, "u64": U64, "i64": I64}
TYPES |= {"b32": U32, "b64": U64, "f32": SINGLE, "f64": DOUBLE}


def with_edges(plain: Type, more: Sequence[int]) -> Type:
    return Type(plain.width, [*plain.edges, *more], plain.is_signed, plain.kind)


def rows_for(inputs: Sequence[Type], name: str) -> list[Row]:
    """The combinations of edges, or a sample if there are many, in an order that the name fixes."""
    chance = random.Random(name)
    if math.prod(len(operand.edges) for operand in inputs) > MOST_ROWS:
        columns = [chance.choices(operand.edges, k=MOST_ROWS) for operand in inputs]
        return list(zip(*columns, strict=True))
    rows = list(itertools.product(*(operand.edges for operand in inputs)))
    chance.shuffle(rows)
    return rows
