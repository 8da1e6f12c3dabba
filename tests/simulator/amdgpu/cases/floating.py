"""Floating-point arithmetic and conversions: sections 12.7, 12.8 and 12.11 of the MI200 manual."""

import decimal
import math
import random
from collections.abc import Iterator
from fractions import Fraction

from cases.scalar import Rule
from harness.assembler import ONLY_GFX90A
from harness.operands import DOUBLE, I32, SINGLE, U32, Row, Type, unsigned, with_edges
from harness.real import F32, F64, Format, Real, add, divide, fused, multiply, power, real, root
from harness.trial import Loose
from harness.vector_form import Form

HALVES = [0.25, 0.75, 1.5, 3.5, 100.5, 2**23 - 0.5, 2**31 - 1, 2**31, 2**31 + 256, 2**32 - 1, 2**32]
EXPONENTS = [0, 1, -1, 23, -24, -149, -150, 128, 277, -1074, -1075, 1024, 2098, 2**31 - 1, -(2**31)]
EXPONENT = Type(32, [unsigned(exponent, 32) for exponent in EXPONENTS], is_signed=True)
ROUNDED_INTEGERS = [2**24 + 1, 2**24 + 3, 2**31 + 129, 2**32 - 129, 2**32 - 2**24 - 1]


def format_of(own: Type) -> Format:
    assert own.kind
    return own.kind


def with_halves(own: Type) -> Type:
    return with_edges(own, [format_of(own).of(sign * x) for x in HALVES for sign in (1, -1)])


def ordinary_rows(kind: Format, inputs: int) -> list[Row]:
    """Numbers of like size with every bit in use, so that each result is rounded."""
    chance = random.Random(inputs)

    def number() -> int:
        bits = kind.of(0.25) + chance.randrange(4 * kind.smallest_normal)
        return kind.signed(bits, chance.random() < 0.5)

    return [tuple(number() for _ in range(inputs)) for _ in range(64)]


def cancelling_rows(kind: Format) -> list[Row]:
    """Rows whose sum is the product's rounding error, which only a fused operation keeps."""
    pairs = ordinary_rows(kind, 2)
    return [(a, b, multiply(real(kind, a), real(kind, b)) ^ kind.sign) for a, b in pairs]


def extreme(a: Real, b: Real, choose: Rule) -> int:
    for operand in (a, b):
        if operand.is_signalling:
            return operand.bits | a.kind.quiet
    if a.is_nan or b.is_nan:
        return b.bits if a.is_nan else a.bits
    return int(choose(a, b, key=lambda x: (x.rank, not x.negative)).bits)


def extreme_of_three(a: Real, b: Real, c: Real, choose: Rule) -> int:
    return extreme(real(a.kind, extreme(a, b, choose)), c, choose)


def median(a: Real, b: Real, c: Real) -> int:
    if a.is_nan or b.is_nan or c.is_nan:
        return extreme_of_three(a, b, c, min)
    largest = max(a.rank, b.rank, c.rank)
    rest = (b, c) if a.rank == largest else (a, c) if b.rank == largest else (a, b)
    return extreme(*rest, max)


def unfused(a: Real, b: Real, c: Real) -> int:
    """Rounds twice, and flushes subnormal numbers whatever the mode."""
    product = real(F32, multiply(a.flushed(), b.flushed())).flushed()
    total = real(F32, add(product, c.flushed()))
    return F32.nan if total.is_nan else total.flushed().bits


def on_finite(a: Real, exact: Rule, kind: Format | None = None) -> int:
    """For operations that keep infinities and the sign of zero."""
    kind = kind or a.kind
    if not a.is_finite:
        return kind.nan if a.is_nan else kind.signed(kind.infinity, a.negative)
    return kind.round(exact(a.value), a.negative)


def fraction_of(a: Real) -> int:
    """The result stays below 1, which Clang's `fract` relies on and the manual leaves out."""
    return min(a.kind.round(a.value % 1), a.kind.of(1) - 1) if a.is_finite else a.kind.nan


def exponent_of(a: Real) -> int:
    if a.is_zero or not a.is_finite:
        return 0
    return a.value.numerator.bit_length() - a.value.denominator.bit_length() + 1


def mantissa_of(a: Real) -> int | None:
    return None if a.is_signalling else on_finite(a, lambda x: x / power(exponent_of(a)))


def scaled(a: Real, exponent: int) -> int:
    return on_finite(a, lambda x: x * power(max(-4000, min(exponent, 4000))))


def to_integer(a: Real, lowest: int, highest: int) -> int:
    if not a.is_finite:
        return 0 if a.is_nan else lowest if a.negative else highest
    return max(lowest, min(math.trunc(a.value), highest))


def reciprocal(a: Real) -> int:
    return divide(real(a.kind, a.kind.of(1)), a)


def square_root(a: Real) -> int:
    return a.kind.nan if a.negative and not a.is_zero else on_finite(a, root)


def reciprocal_root(a: Real) -> int:
    if a.is_zero or not a.is_finite or a.negative:
        return reciprocal(real(a.kind, square_root(a)))
    return a.kind.round(1 / root(a.value))


def as_decimal(value: Fraction) -> decimal.Decimal:
    return decimal.Decimal(value.numerator) / value.denominator


def power_of_two(a: Real) -> int:
    if a.is_nan or abs(a.value) > 200:
        return F32.nan if a.is_nan else 0 if a.negative else F32.infinity
    return F32.round(Fraction(2 ** as_decimal(a.value)))


def logarithm(a: Real) -> int:
    if a.is_zero:
        return F32.sign | F32.infinity
    if a.negative or not a.is_finite:
        return F32.nan if a.negative or a.is_nan else F32.infinity
    return F32.round(Fraction(as_decimal(a.value).ln() / decimal.Decimal(2).ln()))


def sine(a: Real, quarters: int) -> int | None:
    """Of an angle in turns, and so many quarters more. The manual gives no accuracy, so this asks
    for six decimal places, within the 256 turns that older processors allow."""
    if not a.is_finite:
        return F32.nan
    if a.is_zero and quarters == 0:
        return a.bits
    if abs(a.value) > 256:
        return None
    x = (
        2
        * Fraction(math.pi)
        * ((a.value + Fraction(quarters, 4) + Fraction(1, 2)) % 1 - Fraction(1, 2))
    )
    x = Fraction(round(x * 2**40), 2**40)
    exact: Fraction = sum(
        (-1) ** n * x ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(10)
    )
    return Loose(F32.round(exact), lambda bits: abs(real(F32, bits).value - exact) < 1e-6)


def approximate(exact: Rule) -> Rule:
    """The accuracy that the manual promises. Single precision flushes subnormal numbers."""

    def rule(a: Real) -> int:
        if a.kind is F64:
            return F64.near(exact(a), 1 << 29)
        result = real(F32, exact(a.flushed()))
        return F32.nan if result.is_nan else F32.near(result.flushed().bits, 1)

    return rule


def arithmetic(name: str, own: Type) -> Iterator[Form]:
    kind = format_of(own)
    pairs, is_short = ordinary_rows(kind, 2), kind is F32
    rules: dict[str, Rule] = {
        "add": add,
        "mul": multiply,
        "min": lambda a, b: extreme(a, b, min),
        "max": lambda a, b: extreme(a, b, max),
    }
    if kind is F32:
        rules |= {"sub": lambda a, b: add(a, -b), "subrev": lambda a, b: add(b, -a)}
    for operation, rule in rules.items():
        yield Form(f"v_{operation}_{name}", own, [own, own], rule, is_short, rows=pairs)
    triples = ordinary_rows(kind, 3) + cancelling_rows(kind)
    yield Form(f"v_fma_{name}", own, [own] * 3, fused, is_short=False, rows=triples)
    processors = ONLY_GFX90A if kind is F64 else Form.processors
    yield Form(
        f"v_fmac_{name}",
        own,
        [own] * 3,
        fused,
        accumulates=True,
        rows=triples,
        processors=processors,
    )
    yield Form(f"v_ldexp_{name}", own, [own, EXPONENT], scaled, is_short=False)


def unary(name: str, own: Type) -> Iterator[Form]:
    inputs, rows = [with_halves(own)], ordinary_rows(format_of(own), 1)
    rules: dict[str, Rule] = {
        "trunc": lambda a: on_finite(a, math.trunc),
        "ceil": lambda a: on_finite(a, math.ceil),
        "floor": lambda a: on_finite(a, math.floor),
        "rndne": lambda a: on_finite(a, round),
        "fract": fraction_of,
        "frexp_mant": mantissa_of,
        "rcp": approximate(reciprocal),
        "sqrt": approximate(square_root),
        "rsq": approximate(reciprocal_root),
    }
    if own is SINGLE:
        rules |= {"exp": approximate(power_of_two), "log": approximate(logarithm)}
        rules |= {"rcp_iflag": rules["rcp"]}
    for operation, rule in rules.items():
        yield Form(f"v_{operation}_{name}", own, inputs, rule, rows=rows)
    yield Form(f"v_frexp_exp_i32_{name}", I32, inputs, exponent_of)
    yield Form(f"v_cvt_i32_{name}", I32, inputs, lambda a: to_integer(a, -(2**31), 2**31 - 1))
    yield Form(f"v_cvt_u32_{name}", U32, inputs, lambda a: to_integer(a, 0, 2**32 - 1))
    yield Form(f"v_cvt_{name}_i32", own, [with_edges(I32, ROUNDED_INTEGERS)], format_of(own).round)
    yield Form(f"v_cvt_{name}_u32", own, [with_edges(U32, ROUNDED_INTEGERS)], format_of(own).round)


def single_precision() -> Iterator[Form]:
    triples, three = ordinary_rows(F32, 3) + cancelling_rows(F32), [SINGLE] * 3
    yield Form("v_mad_f32", SINGLE, three, unfused, is_short=False, rows=triples)
    yield Form("v_mac_f32", SINGLE, three, unfused, accumulates=True, rows=triples)
    yield Form("v_min3_f32", SINGLE, three, lambda a, b, c: extreme_of_three(a, b, c, min), False)
    yield Form("v_max3_f32", SINGLE, three, lambda a, b, c: extreme_of_three(a, b, c, max), False)
    yield Form("v_med3_f32", SINGLE, three, median, False)
    angles = ordinary_rows(F32, 1)
    yield Form("v_sin_f32", SINGLE, [SINGLE], lambda a: sine(a, 0), rows=angles)
    yield Form("v_cos_f32", SINGLE, [SINGLE], lambda a: sine(a, 1), rows=angles)
    for name, bias in (("flr", 0), ("rpi", Fraction(1, 2))):
        yield Form(
            f"v_cvt_{name}_i32_f32",
            I32,
            [with_halves(SINGLE)],
            lambda a, bias=bias: math.floor(a.value + bias) if abs(a.value) < 2**31 else None,
        )
    for n in range(4):
        yield Form(f"v_cvt_f32_ubyte{n}", SINGLE, [U32], lambda a, n=n: F32.of(a >> 8 * n & 0xFF))

    ties = [
        1 + power(-24),
        1 + 3 * power(-24),
        power(-150),
        3 * power(-150),
        power(128) - power(103),
    ]
    wide = with_edges(DOUBLE, [F64.of(tie) + step for tie in ties for step in (-1, 0, 1)])
    yield Form("v_cvt_f32_f64", SINGLE, [wide], lambda a: on_finite(a, Fraction, F32))
    yield Form("v_cvt_f64_f32", DOUBLE, [SINGLE], lambda a: on_finite(a, Fraction, F64))


def forms() -> Iterator[Form]:
    for name, own in (("f32", SINGLE), ("f64", DOUBLE)):
        yield from arithmetic(name, own)
        yield from unary(name, own)
    yield from single_precision()
