"""The MODE register, and modifiers of results: sections 3.5 and 6.2 to 6.5 of the MI200 manual."""

import itertools
from fractions import Fraction

from cases.floating import ordinary_rows, unfused
from cases.scalar import Cases, Rule
from harness.operands import DOUBLE, SINGLE, U32
from harness.real import F32, F64, Format, real
from harness.trial import LANES, Trial, background

# Subnormal numbers are kept, and the bits for DX10's clamp and for IEEE are set.
USUAL_MODE = 0x3F0
MODE = "hwreg(HW_REG_MODE, 0, 10)"
WIDTHS = (("f32", SINGLE, F32, 0), ("f64", DOUBLE, F64, 2))


def in_mode(mode: int, code: str) -> str:
    return f"s_setreg_imm32_b32 {MODE}, {mode}; {code}; s_setreg_imm32_b32 {MODE}, {USUAL_MODE}"


def mode_register() -> Cases:
    for field, value in ((MODE, USUAL_MODE), ("hwreg(HW_REG_MODE, 3, 3)", 0b110)):
        yield "s_getreg_b32", Trial(f"s_getreg_b32 s20, {field}", {}, {"s20": value})
    for name, source in (("s_setreg_b32", "s21"), ("s_setreg_imm32_b32", "0xff2")):
        code = f"{name} hwreg(HW_REG_MODE, 3, 3), {source}; s_getreg_b32 s20, {MODE}"
        yield name, Trial(in_mode(USUAL_MODE, code), {"s21": 0xFF2}, {"s20": 0x3D0})


def directed(kind: Format, exact: Fraction, rounding: int) -> int:
    """0 is to nearest, 1 up, 2 down, and 3 towards zero."""
    bits = kind.round(exact, down=rounding != 0)
    grows = rounding == (2 if exact < 0 else 1) and real(kind, bits).value != exact
    return bits + grows


def rounding_modes() -> Cases:
    rules: dict[str, tuple[int, Rule]] = {
        "add": (2, lambda a, b: a + b),
        "mul": (2, lambda a, b: a * b),
        "fma": (3, lambda a, b, c: a * b + c),
    }
    for (name, own, kind, shift), rounding in itertools.product(WIDTHS, range(4)):
        # The other precision is in another mode.
        mode = USUAL_MODE | rounding << shift | 3 - rounding << 2 - shift
        for operation, (count, rule) in rules.items():
            rows, target = ordinary_rows(kind, count), own.place("v", 8)
            given = {own.place("v", 2 + 2 * n): [row[n] for row in rows] for n in range(count)}
            exact = [rule(*(real(kind, bits).value for bits in row)) for row in rows]
            code = in_mode(mode, f"v_{operation}_{name} {target}, {', '.join(given)}")
            yield (
                "rounding",
                Trial(code, given, {target: [directed(kind, x, rounding) for x in exact]}),
            )
        if kind is F32:
            converted = [directed(F32, Fraction(x), rounding) for x in background("v2")]
            yield "rounding", Trial(in_mode(mode, "v_cvt_f32_u32 v8, v2"), {}, {"v8": converted})


def subnormal_modes() -> Cases:
    """Bit 0 of the field lets subnormal inputs in, and bit 1 lets such results out."""
    for (name, own, kind, shift), field in itertools.product(WIDTHS, range(4)):
        mode = USUAL_MODE & ~(3 << 4 + shift) | field << 4 + shift
        small, first, second = kind.smallest_normal, own.place("v", 2), own.place("v", 4)
        given = {
            first: [small // 2, small | kind.sign] * 32,
            second: [kind.of(4), kind.of(0.5)] * 32,
        }
        results = [2 * small * (field & 1), kind.sign | small // 2 * (field >> 1)] * 32
        code = in_mode(mode, f"v_mul_{name} {first}, {first}, {second}")
        yield "subnormal_numbers", Trial(code, given, {first: results})


def constants_in_the_instruction() -> Cases:
    rows, constant = ordinary_rows(F32, 2), real(F32, 0x40490FDB)
    given = {"v2": [a for a, _ in rows], "v4": [b for _, b in rows]}
    pairs = [(real(F32, a), real(F32, b)) for a, b in rows]
    expected = {"v8": [unfused(a, constant, b) for a, b in pairs]}
    yield "v_madmk_f32", Trial("v_madmk_f32 v8, v2, 0x40490fdb, v4", given, expected)
    expected = {"v8": [unfused(a, b, constant) for a, b in pairs]}
    yield "v_madak_f32", Trial("v_madak_f32 v8, v2, v4, 0x40490fdb", given, expected)


def output_modifiers() -> Cases:
    inputs = [-2.0, -0.25, 0.125, 0.5, 0.75, float("inf"), -float("inf"), 1e30] * 8
    for name, own, kind in (("f32", SINGLE, F32), ("f64", DOUBLE, F64)):
        source, target = own.place("v", 2), own.place("v", 8)
        given = {source: [kind.of(x) for x in inputs]}
        code = f"v_add_{name} {target}, {source}, {source}"
        clamped = [kind.of(min(max(2 * x, 0), 1)) for x in inputs]
        yield "clamp", Trial(f"{code} clamp", given, {target: clamped})
        # In DX10's mode, which is the default, a NaN becomes 0.
        yield "clamp", Trial(f"{code} clamp", {source: [kind.nan] * 64}, {target: [0] * 64})
        # These act only outside IEEE mode, and where subnormal results are flushed.
        for modifier, factor in (("mul:2", 2), ("mul:4", 4), ("div:2", 0.5)):
            scaled = {target: [kind.of(2 * x * factor) for x in inputs]}
            yield "omod", Trial(in_mode(0x100, f"{code} {modifier}"), given, scaled)
            plain = {target: [kind.of(2 * x) for x in inputs]}
            yield "omod", Trial(f"{code} {modifier}", given, plain)
    a, b = ([*U32.edges] * 6)[:64], [lane % 5 * 0x30000001 for lane in LANES]
    for name, sign in (("add", 1), ("sub", -1)):
        saturated = [min(max(x + sign * y, 0), 2**32 - 1) for x, y in zip(a, b, strict=True)]
        code = f"v_{name}_u32_e64 v8, v2, v4 clamp"
        yield "clamp_integer", Trial(code, {"v2": a, "v4": b}, {"v8": saturated})
    # A selection has sign modifiers, although it has no type.
    flipped = [
        background("v2")[n] ^ 1 << 31 if n else background("v4")[0] & ~(1 << 31) for n in LANES
    ]
    code = "v_cndmask_b32_e64 v8, -v2, |v4|, vcc"
    yield "signs_of_a_selection", Trial(code, {"vcc": 1}, {"v8": flipped})


def trials() -> Cases:
    for family in (mode_register, rounding_modes, subnormal_modes, output_modifiers):
        yield from family()
    yield from constants_in_the_instruction()
