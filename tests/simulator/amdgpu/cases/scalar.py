"""Scalar arithmetic: sections 12.1 to 12.4 of the MI200 manual."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness.operands import BIT, COUNT, I32, I64, TYPES, U32, U64, Type, rows_for, signed, unsigned
from harness.trial import Trial

Rule = Callable[..., Any]
Cases = Iterator[tuple[str, Trial]]

BITWISE: dict[str, Rule] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
RELATIONS: dict[str, Rule] = {
    "eq": operator.eq,
    "lg": operator.ne,
    "gt": operator.gt,
    "ge": operator.ge,
    "lt": operator.lt,
    "le": operator.le,
}
# A width in bits 16 to 22, and an offset in the low bits.
FIELD = Type(32, [w << 16 | at for w in (0, 1, 8, 31, 32, 40) for at in (0, 4, 24, 0xFF80FFE1)])


def carried(exact: int) -> tuple[int, bool]:
    return exact, exact != unsigned(exact, 32)


def overflowed(exact: int) -> tuple[int, bool]:
    return exact, exact != signed(exact, 32)


def first_from_top(bits: int, width: int) -> int:
    return width - bits.bit_length() if bits else -1


def first_from_bottom(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def reversed_bits(bits: int, width: int) -> int:
    return int(f"{bits:0{width}b}"[::-1], 2)


def extracted(bits: int, offset: int, length: int, is_signed: bool) -> int:
    if length == 0:
        return 0
    return (signed if is_signed else unsigned)(bits >> offset, length)


def form(mnemonic: str, result: Type | None, inputs: Sequence[Type], rule: Rule) -> Cases:
    """The rule gives the result and leaves SCC alone, or a pair of both, or SCC if there is no
    result. An input of type BIT is SCC."""

    def trial(row: Sequence[int], texts: dict[int, str], target: str, scc: int) -> Trial:
        given, sources = {"scc": scc}, []
        for index, (operand, bits) in enumerate(zip(inputs, row, strict=True)):
            place = "scc" if operand is BIT else operand.place("s", 20 + 2 * index)
            if index not in texts:
                given[place] = bits
            if operand is not BIT:
                sources.append(texts.get(index, place))
        answer = rule(*map(Type.decode, inputs, row))
        if result is None:
            return Trial(f"{mnemonic} {', '.join(sources)}", given, {"scc": int(answer)})
        value, scc = answer if isinstance(answer, tuple) else (answer, given["scc"])
        expected = {target: unsigned(value, result.width), "scc": int(scc)}
        return Trial(f"{mnemonic} {target}, {', '.join(sources)}", given, expected)

    rows = rows_for(inputs, mnemonic)
    target = result.place("s", 28) if result else ""
    trials = [trial(row, {}, target, turn % 2) for turn, row in enumerate(rows)]
    for index, operand in enumerate(inputs):
        if operand is BIT:
            continue
        for text, bits in (operand.inline_constant(len(mnemonic) + index), operand.literal()):
            for turn, row in enumerate(rows[:3]):
                changed = (*row[:index], bits, *row[index + 1 :])
                trials.append(trial(changed, {index: text}, target, turn % 2))
        if result and result.width == operand.width:
            trials += [trial(row, {}, operand.place("s", 20 + 2 * index), 1) for row in rows[:6]]
    return ((mnemonic, each) for each in trials)


def testing_form(mnemonic: str, result: Type, inputs: Sequence[Type], rule: Rule) -> Cases:
    """SCC tells whether the result is other than zero."""

    def with_scc(*values: int) -> tuple[int, bool]:
        return rule(*values), unsigned(rule(*values), result.width) != 0

    return form(mnemonic, result, inputs, with_scc)


def arithmetic() -> Cases:
    yield from form("s_add_u32", U32, [U32, U32], lambda a, b: carried(a + b))
    yield from form("s_sub_u32", U32, [U32, U32], lambda a, b: carried(a - b))
    yield from form("s_addc_u32", U32, [U32, U32, BIT], lambda a, b, c: carried(a + b + c))
    yield from form("s_subb_u32", U32, [U32, U32, BIT], lambda a, b, c: carried(a - b - c))
    yield from form("s_add_i32", I32, [I32, I32], lambda a, b: overflowed(a + b))
    yield from form("s_sub_i32", I32, [I32, I32], lambda a, b: overflowed(a - b))
    yield from form("s_mul_i32", I32, [I32, I32], operator.mul)
    for name in ("i32", "u32"):
        own = TYPES[name]
        yield from form(f"s_min_{name}", own, [own, own], lambda a, b: (min(a, b), a < b))
        yield from form(f"s_max_{name}", own, [own, own], lambda a, b: (max(a, b), a > b))
        yield from form(f"s_mul_hi_{name}", own, [own, own], lambda a, b: a * b >> 32)
    for n in range(1, 5):
        name = f"s_lshl{n}_add_u32"
        yield from form(name, U32, [U32, U32], lambda a, b, n=n: carried((a << n) + b))
    yield from testing_form("s_abs_i32", I32, [I32], abs)
    yield from testing_form("s_absdiff_i32", I32, [I32, I32], lambda a, b: abs(signed(a - b, 32)))
    yield from form("s_sext_i32_i8", I32, [U32], lambda a: signed(a, 8))
    yield from form("s_sext_i32_i16", I32, [U32], lambda a: signed(a, 16))
    yield from form("s_pack_ll_b32_b16", U32, [U32, U32], lambda a, b: b << 16 | a & 0xFFFF)
    yield from form("s_pack_lh_b32_b16", U32, [U32, U32], lambda a, b: b & ~0xFFFF | a & 0xFFFF)
    yield from form("s_pack_hh_b32_b16", U32, [U32, U32], lambda a, b: b & ~0xFFFF | a >> 16)


def bit_operations(plain: Type, with_sign: Type) -> Cases:
    n = plain.width
    yield from form(f"s_mov_b{n}", plain, [plain], lambda a: a)
    yield from form(f"s_cselect_b{n}", plain, [plain, plain, BIT], lambda a, b, c: a if c else b)
    yield from testing_form(f"s_not_b{n}", plain, [plain], operator.invert)
    for name, rule in BITWISE.items():
        yield from testing_form(f"s_{name}_b{n}", plain, [plain, plain], rule)
    yield from testing_form(f"s_lshl_b{n}", plain, [plain, COUNT], lambda a, b: a << b % n)
    yield from testing_form(f"s_lshr_b{n}", plain, [plain, COUNT], lambda a, b: a >> b % n)
    yield from testing_form(f"s_ashr_i{n}", plain, [with_sign, COUNT], lambda a, b: a >> b % n)
    yield from form(f"s_bfm_b{n}", plain, [COUNT, COUNT], lambda a, b: (1 << a % n) - 1 << b % n)
    for name, own in (("u", plain), ("i", with_sign)):
        yield from testing_form(
            f"s_bfe_{name}{n}",
            own,
            [own, FIELD],
            lambda a, b, own=own: extracted(a, b % n, b >> 16 & 127, own.is_signed),
        )
    yield from form(f"s_brev_b{n}", plain, [plain], lambda a: reversed_bits(a, n))
    yield from testing_form(f"s_bcnt1_i32_b{n}", U32, [plain], int.bit_count)
    yield from testing_form(f"s_bcnt0_i32_b{n}", U32, [plain], lambda a: n - a.bit_count())
    yield from form(f"s_ff1_i32_b{n}", I32, [plain], first_from_bottom)
    yield from form(f"s_ff0_i32_b{n}", I32, [plain], lambda a: first_from_bottom(unsigned(~a, n)))
    yield from form(f"s_flbit_i32_b{n}", I32, [plain], lambda a: first_from_top(a, n))
    name = "s_flbit_i32" if n == 32 else "s_flbit_i32_i64"
    yield from form(name, I32, [with_sign], lambda a: first_from_top(max(a, ~a), n))
    yield from form(f"s_bitcmp0_b{n}", None, [plain, COUNT], lambda a, b: ~a >> b % n & 1)
    yield from form(f"s_bitcmp1_b{n}", None, [plain, COUNT], lambda a, b: a >> b % n & 1)

    target, source = plain.place("s", 28), plain.place("s", 20)
    for old, count, scc in rows_for([plain, COUNT, BIT], "in place")[:48]:
        given = {target: old, "s22": count, "scc": scc}
        for name, new in (("0", old & ~(1 << count % n)), ("1", old | 1 << count % n)):
            name = f"s_bitset{name}_b{n}"
            yield name, Trial(f"{name} {target}, s22", given, {target: new})
        new = unsigned(~old, n)
        code = f"s_cmov_b{n} {target}, {source}"
        yield f"s_cmov_b{n}", Trial(code, given | {source: new}, {target: new if scc else old})


def comparisons() -> Cases:
    for relation, rule in RELATIONS.items():
        for name in ("i32", "u32", "u64")[: 3 if relation in ("eq", "lg") else 2]:
            yield from form(f"s_cmp_{relation}_{name}", None, [TYPES[name]] * 2, rule)


def with_short_constants() -> Cases:
    for constant in (0, 1, 0x7FFF, 0x8000, 0xFFFF):
        number = signed(constant, 16)
        for turn, old in enumerate([*U32.edges, constant, unsigned(number, 32)]):
            value, scc = signed(old, 32), turn % 2
            outcomes = {
                "s_movk_i32": (number, scc),
                "s_cmovk_i32": (number if scc else value, scc),
                "s_addk_i32": overflowed(value + number),
                "s_mulk_i32": (value * number, scc),
            }
            for relation, rule in RELATIONS.items():
                outcomes[f"s_cmpk_{relation}_i32"] = (old, rule(value, number))
                outcomes[f"s_cmpk_{relation}_u32"] = (old, rule(old, constant))
            for name, (new, flag) in outcomes.items():
                expected = {"s20": unsigned(new, 32), "scc": int(flag)}
                yield name, Trial(f"{name} s20, {constant:#x}", {"s20": old, "scc": scc}, expected)


def exec_operations() -> Cases:
    rules: dict[str, Rule] = {"andn1": lambda a, b: ~a & b, "orn1": lambda a, b: ~a | b}
    for operation, rule in (BITWISE | rules).items():
        name = f"s_{operation}_saveexec_b64"
        masks = Type(64, [0, 1, U64.edges[3], *U64.edges[8:10]])
        for value, active, scc in rows_for([masks, masks, BIT], name):
            new = unsigned(rule(value, active), 64)
            given = {"s[20:21]": value, "exec": active, "scc": scc}
            for target in ("s[28:29]", "s[20:21]"):
                expected = {target: active, "exec": new, "scc": int(new != 0)}
                yield name, Trial(f"{name} {target}, s[20:21]", given, expected)


def trials() -> Cases:
    yield from arithmetic()
    yield from bit_operations(U32, I32)
    yield from bit_operations(U64, I64)
    yield from comparisons()
    yield from with_short_constants()
    yield from exec_operations()
