"""Atomic operations on global memory and LDS."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cases.floating import extreme, ordinary_rows
from cases.memory import BYTES, WORDS, offsets_for, registers
from cases.scalar import Cases, Rule
from cases.spaces import FLAT, SHARED
from harness.assembler import ONLY_GFX90A, PROCESSORS
from harness.operands import DOUBLE, SINGLE, U32, U64, Row, Type, rows_for, signed, unsigned
from harness.real import F32, F64, Real, add, real
from harness.trial import ALL_LANES, LANES, MEMORY_WORDS, State, Trial, Values, background
from harness.vector_form import SOME_LANES, in_lanes

# The names in the flat and the LDS instructions, and what memory becomes from `old`.
ATOMICS: list[tuple[str, str, Rule]] = [
    ("swap", "wrxchg_b", lambda old, value, width: value),
    ("add", "add_u", lambda old, value, width: old + value),
    ("sub", "sub_u", lambda old, value, width: old - value),
    ("and", "and_b", lambda old, value, width: old & value),
    ("or", "or_b", lambda old, value, width: old | value),
    ("xor", "xor_b", lambda old, value, width: old ^ value),
    ("umin", "min_u", lambda old, value, width: min(old, value)),
    ("umax", "max_u", lambda old, value, width: max(old, value)),
    ("smin", "min_i", lambda old, value, width: min(signed(old, width), signed(value, width))),
    ("smax", "max_i", lambda old, value, width: max(signed(old, width), signed(value, width))),
    ("inc", "inc_u", lambda old, value, width: 0 if old >= value else old + 1),
    ("dec", "dec_u", lambda old, value, width: value if old == 0 or old > value else old - 1),
    # Here the value is the one to compare with, and the other operand is its complement.
    ("cmpswap", "cmpst_b", lambda old, value, width: ~value if old == value else old),
]


@dataclass(frozen=True)
class Spelling:
    name: str
    code: str
    returns: bool
    processors: Sequence[str] = PROCESSORS


def value_place(own: Type, letter: str = "v") -> str:
    """The operand follows the new value of a compare-and-swap."""
    return own.place(letter, (4 if letter == "v" else 20) + own.width // 32)


def flat_spellings(operation: str, own: Type) -> Iterator[Spelling]:
    data = registers(4, own.width // 4) if operation.startswith("cmpswap") else value_place(own)
    for space, returns in itertools.product(FLAT, (False, True)):
        name = f"{space.prefix}_atomic_{operation}"
        result = f"{own.place('v', 8)}, " if returns else ""
        code = space.around(f"{name} {result}{space.address}, {data}{space.tail}{' glc' * returns}")
        yield Spelling(name, code, returns, ONLY_GFX90A if own.kind else PROCESSORS)


def shared_spellings(operation: str, own: Type) -> Iterator[Spelling]:
    data = value_place(own) + (f", {own.place('v', 4)}" if operation == "cmpst_b" else "")
    processors = ONLY_GFX90A if (operation, own) == ("add_f", DOUBLE) else PROCESSORS
    name = f"ds_{operation.replace('_', '_rtn_')}{own.width}"
    yield Spelling(name, SHARED.around(f"{name} {own.place('v', 8)}, v2, {data}"), True, processors)
    if operation != "wrxchg_b":
        name = f"ds_{operation}{own.width}"
        yield Spelling(name, SHARED.around(f"{name} v2, {data}"), False, processors)


def memory_with(numbers: dict[int, int], own: Type) -> tuple[int, ...]:
    memory, size = bytearray(BYTES), own.width // 8
    for at, number in numbers.items():
        memory[at : at + size] = unsigned(number, own.width).to_bytes(size, "little")
    return WORDS.unpack(memory)


def operands(values: Sequence[int], own: Type) -> dict[str, Values]:
    others = [unsigned(~value, own.width) for value in values]
    return {own.place("v", 4): others, value_place(own): values}


def vector_trials(spellings: list[Spelling], rule: Rule, own: Type, rows: list[Row]) -> Cases:
    offsets, target = offsets_for(FLAT[0], own.width // 8), own.place("v", 8)
    parts = [(start, ALL_LANES) for start in range(0, len(rows), len(LANES))]
    for start, active in (*parts, (9, SOME_LANES), (0, 1)):
        part = (rows + rows)[start : start + len(LANES)]
        olds, values = zip(*part, strict=True)
        news = in_lanes(active, [rule(*row, own.width) for row in part], olds)
        given = {"exec": active, "v2": offsets, **operands(values, own)}
        given["memory"] = memory_with(dict(zip(offsets, olds, strict=True)), own)
        changed: State = {"memory": memory_with(dict(zip(offsets, news, strict=True)), own)}
        returned = {**changed, target: in_lanes(active, olds, background(target))}
        for each in spellings:
            yield (
                each.name,
                Trial(each.code, given, returned if each.returns else changed, each.processors),
            )

    # All lanes at one address, with one value, so that their order does not matter.
    number = value = own.kind.of(0.1) if own.kind else 40
    given = {"v2": [8] * 64, "memory": memory_with({8: number}, own), **operands([value] * 64, own)}
    for _ in LANES:
        number = unsigned(rule(number, value, own.width), own.width)
    for each in spellings:
        if not each.returns:
            changed = {"memory": memory_with({8: number}, own)}
            yield each.name, Trial(each.code, given, changed, each.processors)


def scalar_trials(operation: str, rule: Rule, own: Type, rows: list[Row]) -> Cases:
    """The old value returns to the first registers of the operand."""
    name, place, first = f"s_atomic_{operation}", value_place(own, "s"), own.place("s", 20)
    swaps = operation.startswith("cmpswap")
    data = registers(20, own.width // 4, "s") if swaps else place
    for turn, (old, value) in enumerate([*rows[:23], (7, 7), (7, 7)]):
        given = {"memory": memory_with({40: old}, own), "exec": turn % 3}
        given |= {first: unsigned(~value, own.width), place: value}
        expected: dict[str, Values] = {
            "memory": memory_with({40: rule(old, value, own.width)}, own)
        }
        if turn % 2:
            expected[first if swaps else place] = old
        yield name, Trial(f"{name} {data}, s[8:9], 40{' glc' * (turn % 2)}", given, expected)


def integer_atomics() -> Cases:
    for (flat, shared, rule), own in itertools.product(ATOMICS, (U32, U64)):
        operation, rows = flat + "_x2" * (own is U64), rows_for([own, own], flat)
        spellings = [*flat_spellings(operation, own), *shared_spellings(shared, own)]
        yield from vector_trials(spellings, rule, own, rows)
        yield from scalar_trials(operation, rule, own, rows)


def floating_atomics() -> Cases:
    def on_bits(rule: Rule) -> Rule:
        kinds = {32: F32, 64: F64}
        return lambda old, value, width: rule(real(kinds[width], old), real(kinds[width], value))

    def flushing_add(a: Real, b: Real) -> int:
        return real(F32, add(a.flushed(), b.flushed())).flushed().bits

    rules: dict[str, Rule] = {
        "add": add,
        "min": lambda a, b: extreme(a, b, min),
        "max": lambda a, b: extreme(a, b, max),
    }
    for (operation, rule), (own, kind) in itertools.product(
        rules.items(), ((SINGLE, F32), (DOUBLE, F64))
    ):
        # The manual does not say which NaN comes out, or which of two zeros.
        numbers = [bits for bits in own.edges if real(kind, bits).is_finite and bits != kind.sign]
        rows = [*rows_for([Type(own.width, numbers)] * 2, operation), *ordinary_rows(kind, 2)]
        spellings = list(shared_spellings(f"{operation}_f", own))
        if own is DOUBLE:
            spellings += flat_spellings(f"{operation}_f64", own)
        yield from vector_trials(spellings, on_bits(rule), own, rows)
        if (operation, own) == ("add", SINGLE):
            spellings = [each for each in flat_spellings("add_f32", own) if "global" in each.name]
            yield from vector_trials(spellings, on_bits(flushing_add), own, rows)


def tickets() -> Cases:
    """Lanes that add at one address each get a different old value."""
    mark = "s_waitcnt 0; v_lshlrev_b32 v21, 2, v21; global_store_dword v21, v4, s[8:9]"
    given = {"v2": [0] * 64, "v4": [1] * 64, "memory": [1] + [0] * (MEMORY_WORDS - 1)}
    expected = {"memory": [65] + [1] * 64 + [0] * (MEMORY_WORDS - 65)}
    for code in (
        FLAT[0].around("flat_atomic_add v21, v[16:17], v4 glc"),
        SHARED.around("ds_add_rtn_u32 v21, v2, v4"),
    ):
        yield "atomic_tickets", Trial(f"{code}; {mark}", given, expected)


def trials() -> Cases:
    yield from integer_atomics()
    yield from floating_atomics()
    yield from tickets()
