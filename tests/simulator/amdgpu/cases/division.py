"""The steps of division, and the reduction of angles: section 12.11 of the MI200 manual.

The manual's formulas have two slips. Its v_div_fmas always scales up, by half as many bits as
v_div_scale took away, and its v_div_scale scales a huge denominator up, to infinity. So those two
cases are checked by what the compilers' sequences must give: the correctly rounded quotient.
"""

import random
from collections.abc import Iterator

from cases.floating import cancelling_rows, format_of
from cases.scalar import Cases
from harness.operands import BIT, DOUBLE, SINGLE, Row, Type, rows_for, with_edges
from harness.real import F32, F64, Real, divide, fused, power, real
from harness.trial import LANES, Trial
from harness.vector_form import Form

# {n} / {d} gives {q}. The other names are spare registers, and {t} is the type.
SCALING = "v_div_scale_{t} {e}, s[48:49], {d}, {d}, {n}; v_div_scale_{t} {m}, vcc, {n}, {d}, {n}"
RECIPROCAL = "v_rcp_{t} {r}, {e}"
BETTER_RECIPROCAL = "v_fma_{t} {x}, -{e}, {r}, 1.0; v_fma_{t} {r}, {x}, {r}, {r}"
QUOTIENT = "v_mul_{t} {q}, {m}, {r}"
BETTER_QUOTIENT = "v_fma_{t} {x}, -{e}, {q}, {m}; v_fma_{t} {q}, {x}, {r}, {q}"
END = """v_fma_{t} {x}, -{e}, {q}, {m}; v_div_fmas_{t} {q}, {x}, {r}, {q}
         v_div_fixup_{t} {q}, {q}, {d}, {n}; s_mov_b64 vcc, 0"""
USUAL = [SCALING, RECIPROCAL, BETTER_RECIPROCAL, QUOTIENT, BETTER_QUOTIENT, END]
CLANG_DOUBLE = [SCALING, RECIPROCAL, BETTER_RECIPROCAL, BETTER_RECIPROCAL, QUOTIENT, END]


def far_pairs(own: Type) -> list[Row]:
    """Numerators and denominators from all over the range, and most from near its ends."""
    kind, chance = format_of(own), random.Random(own.width)
    top, near = 2 * kind.bias, kind.precision + 3

    def number(field: int) -> int:
        fraction = chance.randrange(kind.smallest_normal) >> (0 if field > 0 else -field)
        return kind.signed(
            max(min(field, top), 0) * kind.smallest_normal + fraction, field % 3 == 0
        )

    def field() -> int:
        ranges = [(-near, near), (top - 4, top + 1), (kind.bias - near, kind.bias + near), (0, top)]
        return chance.randrange(*chance.choice(ranges))

    pairs: list[Row] = [(number(field()), number(field())) for _ in range(1024)]
    for _ in range(512):
        lower = chance.randrange(1, kind.bias)
        pairs.append((number(lower), number(lower + kind.bias + chance.randrange(-3, near))))
        pairs.append((number(lower + kind.bias + chance.randrange(-2, 3)), number(lower)))
    return pairs


def sequences() -> Cases:
    for name, own, steps in (
        ("f32", SINGLE, USUAL),
        ("f64_by_gcc", DOUBLE, USUAL),
        ("f64_by_clang", DOUBLE, CLANG_DOUBLE),
    ):
        kind = format_of(own)
        numbers = {"n": 2, "d": 4, "q": 6, "e": 16, "m": 18, "r": 20, "x": 22}
        places = {letter: own.place("v", number) for letter, number in numbers.items()}
        code = ";".join(steps).format(t=name[:3], **places)
        pairs = rows_for([own, own], name) + far_pairs(own)
        for start in range(0, len(pairs), len(LANES)):
            rows = (pairs + pairs[: len(LANES)])[start : start + len(LANES)]
            given = {places["n"]: [n for n, _ in rows], places["d"]: [d for _, d in rows]}
            quotients = [divide(real(kind, n), real(kind, d)) for n, d in rows]
            yield f"quotient_{name}", Trial(code, given, {places["q"]: quotients, "vcc": 0})


def scale(chosen: Real, denominator: Real, numerator: Real) -> tuple[int, bool] | None:
    kind = chosen.kind
    gap, step, tiny = (96, 64, 23) if kind is F32 else (768, 128, 53)
    if chosen.bits not in (denominator.bits, numerator.bits):
        return None
    if not (denominator.is_finite and numerator.is_finite):
        return None
    if denominator.is_zero or numerator.is_zero:
        return None  # a NaN, of which v_div_fixup takes no notice
    smallest = power(1 - kind.bias)
    up = kind.round(chosen.value * power(step))
    quotient = abs(numerator.value / denominator.value)
    if numerator.exponent_field - denominator.exponent_field >= gap:
        return up if chosen.bits == denominator.bits else chosen.bits, True
    if denominator.is_subnormal:
        return up, False
    # The manual does not say how exactly these are held against the subnormal range.
    if smallest / 2 < quotient < smallest * 2 or quotient < smallest * power(1 - kind.precision):
        return None
    if abs(1 / denominator.value) <= smallest:
        is_clear = quotient > smallest and abs(1 / denominator.value) <= smallest / 2
        return (kind.round(chosen.value / power(step)), False) if is_clear else None
    if quotient < smallest:
        return up if chosen.bits == numerator.bits else chosen.bits, True
    return up if numerator.exponent_field <= tiny else chosen.bits, False


def fix_up(quotient: Real, denominator: Real, numerator: Real) -> int | None:
    kind = quotient.kind
    for operand in (numerator, denominator):
        if operand.is_nan:
            return operand.bits | kind.quiet
    if any(operand.is_zero or operand.is_infinite for operand in (numerator, denominator)):
        answer = divide(numerator, denominator)
        return kind.sign | kind.nan if answer is kind.nan else answer
    negative = numerator.negative != denominator.negative
    if numerator.exponent_field - denominator.exponent_field < 1 - kind.bias - kind.precision:
        return kind.signed(0, negative)
    return None if quotient.is_nan else kind.signed(quotient.magnitude, negative)


def two_over_pi(bits: int) -> int:
    """By Machin's formula."""
    one = 1 << bits + 64

    def arctangent_of_inverse(x: int) -> int:
        return sum((-1) ** n * (one // x ** (2 * n + 1) // (2 * n + 1)) for n in range(bits // 4))

    return (2 * one << bits) // (16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239))


TABLE_BITS = 1200
TABLE = two_over_pi(TABLE_BITS)


def segment_of_table(angle: Real, segment: int) -> int | None:
    end = segment % 32 * 53 + max(angle.exponent_field - 1077, 0) + 53
    if end > TABLE_BITS or not angle.is_finite:
        return None
    scaled_up = 128 if angle.exponent_field >= 1968 else 0
    return F64.round((TABLE >> TABLE_BITS - end) % 2**53 * power(scaled_up - end), down=True)


def forms() -> Iterator[Form]:
    for name, own in (("f32", SINGLE), ("f64", DOUBLE)):
        pairs = rows_for([own, own], name) + far_pairs(own)[::4]
        yield Form(
            f"v_div_scale_{name}",
            own,
            [own] * 3,
            scale,
            is_short=False,
            writes_mask=True,
            has_abs=False,
            rows=[(chosen, d, n) for n, d in pairs for chosen in (d, n)],
        )
        yield Form(
            f"v_div_fmas_{name}",
            own,
            [own, own, own, BIT],
            lambda a, b, c, is_scaled: None if is_scaled else fused(a, b, c),
            is_short=False,
            reads_vcc=True,
            rows=[(*row, 0) for row in cancelling_rows(format_of(own))],
        )
        yield Form(f"v_div_fixup_{name}", own, [own] * 3, fix_up, is_short=False)
    fields = (1076, 1077, 1078, 1100, 1500, 1967, 1968, 2000)
    angle = with_edges(DOUBLE, [field * F64.smallest_normal + 12345 for field in fields])
    segment = Type(32, [0, 1, 2, 3, 19, 20, 33])
    yield Form("v_trig_preop_f64", DOUBLE, [angle, segment], segment_of_table, is_short=False)
