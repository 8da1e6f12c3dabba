"""Vector integer arithmetic: sections 12.7, 12.8 and 12.11 of the MI200 manual."""

import operator
from collections.abc import Iterator

from cases.scalar import Rule, carried, extracted, first_from_bottom, first_from_top, reversed_bits
from harness.assembler import ONLY_GFX90A
from harness.operands import BIT, COUNT, I16, I32, I64, TYPES, U16, U32, U64, Type, signed, unsigned
from harness.vector_form import Form

SELECTORS = Type(32, [0x03020100, 0x04050607, 0x0B0A0908, 0xFF0E0D0C, 0x0C000C07, 0x80100801])


def long_form(mnemonic: str, result: Type, inputs: list[Type], rule: Rule) -> Form:
    return Form(mnemonic, result, inputs, rule, is_short=False)


def permuted(high: int, low: int, selectors: int) -> int:
    choices = list((high << 32 | low).to_bytes(8, "little"))
    choices += [0xFF * (choices[index] >> 7) for index in (1, 3, 5, 7)] + [0x00, 0xFF]
    chosen = (choices[min(selector, 13)] for selector in selectors.to_bytes(4, "little"))
    return int.from_bytes(bytes(chosen), "little")


def sums() -> Iterator[Form]:
    rules: dict[str, Rule] = {
        "add": operator.add,
        "sub": operator.sub,
        "subrev": lambda a, b: b - a,
    }
    for name, rule in rules.items():
        yield Form(f"v_{name}_u32", U32, [U32, U32], rule)
        yield Form(f"v_{name}_u16", U16, [U16, U16], rule)
        with_carry: Rule = lambda a, b, rule=rule: carried(rule(a, b))  # noqa: E731
        yield Form(f"v_{name}_co_u32", U32, [U32, U32], with_carry, writes_mask=True)
    chained: dict[str, Rule] = {
        "addc": lambda a, b, c: carried(a + b + c),
        "subb": lambda a, b, c: carried(a - b - c),
        "subbrev": lambda a, b, c: carried(b - a - c),
    }
    for name, rule in chained.items():
        yield Form(f"v_{name}_co_u32", U32, [U32, U32, BIT], rule, writes_mask=True)
    yield long_form("v_add_i32", I32, [I32, I32], operator.add)
    yield long_form("v_sub_i32", I32, [I32, I32], operator.sub)
    yield long_form("v_add3_u32", U32, [U32] * 3, lambda a, b, c: a + b + c)
    yield long_form("v_sad_u32", U32, [U32] * 3, lambda a, b, c: abs(a - b) + c)
    yield long_form("v_xad_u32", U32, [U32] * 3, lambda a, b, c: (a ^ b) + c)
    yield long_form("v_lshl_add_u32", U32, [U32, COUNT, U32], lambda a, b, c: (a << b % 32) + c)
    yield long_form("v_add_lshl_u32", U32, [U32, U32, COUNT], lambda a, b, c: a + b << c % 32)


def products(letter: str, narrow: Rule) -> Iterator[Form]:
    own = TYPES[f"{letter}32"]
    short = f"{letter}32_{letter}24"

    def product(a: int, b: int) -> int:
        return int(narrow(a, 24) * narrow(b, 24))

    yield Form(f"v_mul_{short}", own, [own, own], product)
    yield Form(f"v_mul_hi_{short}", own, [own, own], lambda a, b: product(a, b) >> 32)
    yield long_form(f"v_mad_{short}", own, [own] * 3, lambda a, b, c: product(a, b) + c)
    yield long_form(f"v_mul_hi_{letter}32", own, [own, own], lambda a, b: a * b >> 32)
    wide = TYPES[f"{letter}64"]
    # The mask gets bit 64 of the exact sum.
    yield Form(
        f"v_mad_{letter}64_{letter}32",
        wide,
        [own, own, wide],
        lambda a, b, c: (a * b + c, a * b + c >> 64 & 1),
        is_short=False,
        writes_mask=True,
    )


def dot_products(letter: str, narrow: Rule, count: int) -> Iterator[Form]:
    own, width = TYPES[f"{letter}32"], 32 // count

    def rule(a: int, b: int, c: int) -> int:
        parts = range(0, 32, width)
        return c + int(sum(narrow(a >> at, width) * narrow(b >> at, width) for at in parts))

    # These sources have 16 bits in each half, which changes what an inline constant means.
    source, ending = (
        own if count == 4 else Type(32, own.edges, has_constants=False),
        f"{letter}32_{letter}{width}",
    )
    yield long_form(f"v_dot{count}_{ending}", own, [source, source, own], rule)
    if letter == "i":
        yield Form(
            f"v_dot{count}c_{ending}",
            own,
            [source, source, own],
            rule,
            accumulates=True,
            processors=ONLY_GFX90A,
        )


def extremes() -> Iterator[Form]:
    for name in ("i32", "u32", "i16", "u16"):
        own = TYPES[name]
        yield Form(f"v_min_{name}", own, [own, own], min)
        yield Form(f"v_max_{name}", own, [own, own], max)
        if own.width == 32:
            yield long_form(f"v_min3_{name}", own, [own] * 3, min)
            yield long_form(f"v_max3_{name}", own, [own] * 3, max)
            yield long_form(f"v_med3_{name}", own, [own] * 3, lambda *three: sorted(three)[1])


def shifts(plain: Type, with_sign: Type) -> Iterator[Form]:
    n, count = plain.width, COUNT if plain.width > 16 else Type(16, COUNT.edges)
    yield Form(f"v_lshlrev_b{n}", plain, [count, plain], lambda a, b: b << a % n, n < 64)
    yield Form(f"v_lshrrev_b{n}", plain, [count, plain], lambda a, b: b >> a % n, n < 64)
    yield Form(f"v_ashrrev_i{n}", plain, [count, with_sign], lambda a, b: b >> a % n, n < 64)


def bit_operations() -> Iterator[Form]:
    yield Form("v_mov_b32", U32, [U32], lambda a: a)
    yield Form("v_cndmask_b32", U32, [U32, U32, BIT], lambda a, b, chosen: b if chosen else a)
    yield Form("v_not_b32", U32, [U32], operator.invert)
    yield Form("v_and_b32", U32, [U32, U32], operator.and_)
    yield Form("v_or_b32", U32, [U32, U32], operator.or_)
    yield Form("v_xor_b32", U32, [U32, U32], operator.xor)
    yield Form("v_xnor_b32", U32, [U32, U32], lambda a, b: ~(a ^ b))
    yield Form("v_bfrev_b32", U32, [U32], lambda a: reversed_bits(a, 32))
    yield Form("v_ffbh_u32", I32, [U32], lambda a: first_from_top(a, 32))
    yield Form("v_ffbh_i32", I32, [I32], lambda a: first_from_top(max(a, ~a), 32))
    yield Form("v_ffbl_b32", I32, [U32], first_from_bottom)
    yield long_form("v_bcnt_u32_b32", U32, [U32, U32], lambda a, b: a.bit_count() + b)
    yield long_form("v_or3_b32", U32, [U32] * 3, lambda a, b, c: a | b | c)
    yield long_form("v_and_or_b32", U32, [U32] * 3, lambda a, b, c: a & b | c)
    yield long_form("v_lshl_or_b32", U32, [U32, COUNT, U32], lambda a, b, c: a << b % 32 | c)
    yield long_form("v_bfi_b32", U32, [U32] * 3, lambda a, b, c: a & b | ~a & c)
    yield long_form("v_bfm_b32", U32, [COUNT, COUNT], lambda a, b: (1 << a % 32) - 1 << b % 32)
    fields = [COUNT, COUNT]
    yield long_form(
        "v_bfe_u32", U32, [U32, *fields], lambda a, b, c: extracted(a, b % 32, c % 32, False)
    )
    # The manual leaves out that the field's sign is extended, on which the compilers rely.
    yield long_form(
        "v_bfe_i32", I32, [I32, *fields], lambda a, b, c: extracted(a, b % 32, c % 32, True)
    )
    pair = [U32, U32]
    yield long_form("v_alignbit_b32", U32, [*pair, COUNT], lambda a, b, c: (a << 32 | b) >> c % 32)
    # AMD's manuals differ on counts above 3.
    yield long_form(
        "v_alignbyte_b32",
        U32,
        [*pair, Type(32, range(4))],
        lambda a, b, c: (a << 32 | b) >> 8 * c if c < 4 else None,
    )
    yield long_form("v_perm_b32", U32, [*pair, SELECTORS], permuted)


def forms() -> Iterator[Form]:
    yield from sums()
    yield from products("u", unsigned)
    yield from products("i", signed)
    yield long_form("v_mul_lo_u32", U32, [U32, U32], operator.mul)
    yield Form("v_mul_lo_u16", U16, [U16, U16], operator.mul)
    yield long_form("v_mad_legacy_u16", U16, [U16] * 3, lambda a, b, c: a * b + c)
    for count in (2, 4):
        yield from dot_products("u", unsigned, count)
        yield from dot_products("i", signed, count)
    yield from extremes()
    for plain, with_sign in ((U16, I16), (U32, I32), (U64, I64)):
        yield from shifts(plain, with_sign)
    yield from bit_operations()
