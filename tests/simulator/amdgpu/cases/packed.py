"""Instructions that work on two halves at once: section 12.10 of the MI200 manual."""

import itertools
import operator

from cases.floating import ordinary_rows
from cases.scalar import Cases, Rule
from harness.assembler import ONLY_GFX90A
from harness.operands import I16, U16, rows_for, unsigned
from harness.real import F32, add, fused, multiply, real
from harness.trial import ALL_LANES, Trial, background
from harness.vector_form import SOME_LANES, in_lanes

HALF_WORDS: dict[str, Rule] = {
    "add_u16": operator.add,
    "add_i16": operator.add,
    "sub_u16": operator.sub,
    "sub_i16": operator.sub,
    "mul_lo_u16": operator.mul,
    "mad_u16": lambda a, b, c: a * b + c,
    "min_u16": min,
    "min_i16": min,
    "max_u16": max,
    "max_i16": max,
    "lshlrev_b16": lambda a, b: b << a % 16,
    "lshrrev_b16": lambda a, b: b >> a % 16,
    "ashrrev_i16": lambda a, b: b >> a % 16,
}


def half_words() -> Cases:
    for operation, rule in HALF_WORDS.items():
        name, count = f"v_pk_{operation}", 3 if operation == "mad_u16" else 2
        own = I16 if operation.endswith("i16") else U16
        edges = (rows_for([own] * count, name) * 2)[:128]
        rows = [
            [unsigned(a, 16) | unsigned(b, 16) << 16 for a, b in zip(low, high, strict=True)]
            for low, high in zip(edges[:64], edges[64:], strict=True)
        ]
        given = {f"v{2 + n}": [row[n] for row in rows] for n in range(count)}
        for fields, active in (((0, 7), ALL_LANES), ((5, 1), SOME_LANES), ((2, 4), 1)):
            choices = [[field >> n & 1 for n in range(count)] for field in fields]
            low, high = (
                [
                    rule(*(own.decode(row[n] >> 16 * choice[n]) for n in range(count)))
                    for row in rows
                ]
                for choice in choices
            )
            words = [
                unsigned(a, 16) | unsigned(b, 16) << 16 for a, b in zip(low, high, strict=True)
            ]
            code = f"{name} v8, {', '.join(given)} op_sel:{choices[0]} op_sel_hi:{choices[1]}"
            expected = {"v8": in_lanes(active, words, background("v8"))}
            yield name, Trial(code, {**given, "exec": active}, expected)
    # Clang adds a constant to both halves like this.
    sums = [
        unsigned(word + 3, 16) | unsigned((word >> 16) + 3, 16) << 16 for word in background("v2")
    ]
    yield "v_pk_add_u16", Trial("v_pk_add_u16 v8, v2, 3 op_sel_hi:[1,0]", {}, {"v8": sums})


def low_halves() -> Cases:
    """Unlike the older instructions of 16 bits, these keep the result's high half."""
    rules: dict[str, Rule] = {"add_i16": operator.add, "sub_i16": operator.sub}
    for ending in ("i16", "u16"):
        rules |= {f"min3_{ending}": min, f"max3_{ending}": max}
        rules[f"med3_{ending}"] = lambda *three: sorted(three)[1]
    for operation, rule in rules.items():
        own, count = I16 if operation.endswith("i16") else U16, 3 if "3" in operation else 2
        rows = rows_for([own] * count, operation)[:64]
        given = {f"v{2 + n}": [row[n] for row in rows] for n in range(count)}
        words = [
            unsigned(rule(*map(own.decode, row)), 16) | old & 0xFFFF0000
            for row, old in zip(rows, background("v8"), strict=True)
        ]
        code = f"v_{operation} v8, {', '.join(given)}"
        yield f"v_{operation}", Trial(code, given, {"v8": words})


def words() -> Cases:
    rules: dict[str, tuple[int, Rule]] = {"add": (2, add), "mul": (2, multiply), "fma": (3, fused)}
    rows = ordinary_rows(F32, 6)
    given = {f"v{2 + index}": [row[index] for row in rows] for index in range(6)}
    for operation, (count, rule) in rules.items():
        name = f"v_pk_{operation}_f32"
        sources = ", ".join(["v[2:3]", "v[4:5]", "v[6:7]"][:count])
        # Each of these has a bit for each source.
        for fields in ((0, 7, 0, 0), (7, 0, 0, 0), (1, 6, 2, 1), (2, 5, 5, 0), (4, 3, 0, 6)):
            bits = [[field >> n & 1 for n in range(count)] for field in fields]
            names = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")
            suffix = " ".join(f"{n}:{own}" for n, own in zip(names, bits, strict=True))
            low, high = (
                [
                    rule(
                        *(real(F32, row[2 * n + halves[n]] ^ signs[n] << 31) for n in range(count))
                    )
                    for row in rows
                ]
                for halves, signs in ((bits[0], bits[2]), (bits[1], bits[3]))
            )
            code = f"{name} v[8:9], {sources} {suffix}"
            yield name, Trial(code, given, {"v8": low, "v9": high}, ONLY_GFX90A)
            expected = {"v2": in_lanes(1, low, given["v2"]), "v3": in_lanes(1, high, given["v3"])}
            code = f"{name} v[2:3], {sources} {suffix}"
            yield name, Trial(code, {**given, "exec": 1}, expected, ONLY_GFX90A)
    scalars = {"s20": F32.of(3), "s21": F32.of(5)}
    doubled = {"v8": [F32.of(6)] * 64, "v9": [F32.of(10)] * 64}
    code = "v_pk_mul_f32 v[8:9], s[20:21], 2.0 op_sel_hi:[1,0]"
    yield "v_pk_mul_f32", Trial(code, scalars, doubled, ONLY_GFX90A)

    # The low half comes from the first source, and the high half from the second.
    for a, b in itertools.product((0, 1), repeat=2):
        code = f"v_pk_mov_b32 v[2:3], v[4:5], v[2:3] op_sel:[{a},{b}]"
        expected = {"v2": background(f"v{4 + a}"), "v3": background(f"v{2 + b}")}
        yield "v_pk_mov_b32", Trial(code, {}, expected, ONLY_GFX90A)
    for sources, low_word, high_word in (
        ("s[20:21], s[20:21] op_sel:[0,1]", 3, 5),
        ("-1, 2", 2**32 - 1, 2),
    ):
        expected = {"v8": [low_word] * 64, "v9": [high_word] * 64}
        code = f"v_pk_mov_b32 v[8:9], {sources}"
        yield "v_pk_mov_b32", Trial(code, {"s20": 3, "s21": 5}, expected, ONLY_GFX90A)


def trials() -> Cases:
    yield from half_words()
    yield from low_halves()
    yield from words()
