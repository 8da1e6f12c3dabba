"""Turns the rule of a vector instruction into trials of each way to write it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.assembler import PROCESSORS
from harness.operands import BIT, Row, Type, rows_for, unsigned
from harness.trial import ALL_LANES, LANES, Loose, Trial, Values, background

SOME_LANES = 0xB6DB_0000_F0F1_8E3A
# GCC runs most code in lane 0 alone.
MASKS = (SOME_LANES, 1, 1 << 63, 0)


@dataclass(frozen=True, eq=False)
class Form:
    """The rule gets integers or Reals. It gives the result, the lane's bit of the mask, or both
    as a pair, or else None where the manual leaves the outcome open."""

    mnemonic: str
    result: Type | None
    inputs: Sequence[Type]  # a BIT, if there is one, comes last
    rule: Callable[..., Any]
    is_short: bool = True  # it has an encoding of 32 bits besides VOP3
    writes_mask: bool = False
    writes_exec: bool = False
    accumulates: bool = False  # the last input is the destination
    reads_vcc: bool = False  # without naming it
    has_abs: bool = True
    rows: Sequence[Row] = ()  # besides those of the edges
    processors: Sequence[str] = PROCESSORS
    known: dict[Row, tuple[int, int] | None] = field(default_factory=dict)

    def outcome(self, row: Row) -> tuple[int, int] | None:
        if row not in self.known:
            self.known[row] = self.work_out(row)
        return self.known[row]

    def work_out(self, row: Row) -> tuple[int, int] | None:
        answer = self.rule(*map(Type.decode, self.inputs, row))
        if answer is None:
            return None
        if self.result is None:
            return 0, int(answer)
        value, bit = answer if self.writes_mask else (answer, 0)
        return value if isinstance(value, Loose) else unsigned(value, self.result.width), int(bit)


@dataclass(frozen=True)
class Spelling:
    """One way to write an instruction. At most one input is not plainly in a vector register."""

    encoding: str
    special: int | None = None
    # What stands for that input, with `{}` for its register.
    text: str = "{}"
    # The input is in a scalar register, or is the destination too, or has this sign flipped.
    is_scalar: bool = False
    in_place: bool = False
    flip: int = 0
    suffix: str = ""
    # Lane n reads its first input from lane n ^ this.
    mirror: int = 0


def mask_of(bits: Sequence[int]) -> int:
    return sum(bit << lane for lane, bit in enumerate(bits))


def in_lanes(mask: int, new: Sequence[int], old: Sequence[int]) -> list[int]:
    return [new[lane] if mask >> lane & 1 else old[lane] for lane in LANES]


def trial_of(form: Form, spelling: Spelling, rows: Sequence[Row], active: int = ALL_LANES) -> Trial:
    """Repeats the rows until there is one for each lane."""
    rows = list(itertools.islice(itertools.cycle(rows), len(LANES)))
    names_masks = spelling.encoding in ("", "_e64") and not form.reads_vcc
    given: dict[str, Values] = {"exec": active}
    sources = []
    target = form.result.place("v", 8) if form.result else ""
    for index, (operand, column) in enumerate(
        zip(form.inputs, zip(*rows, strict=True), strict=True)
    ):
        place, values = operand.place("v", 2 + 2 * index), list(column)
        is_special = index == spelling.special
        if operand is BIT:
            place = "s[24:25]" if names_masks else "vcc"
            given[place] = mask_of(values)
        elif is_special and spelling.is_scalar:
            place = operand.place("s", 20)
            given[place] = values[0] ^ spelling.flip
        elif is_special:
            given[place] = [values[lane ^ spelling.mirror] ^ spelling.flip for lane in LANES]
        else:
            given[place] = values
        is_accumulator = form.accumulates and index == len(form.inputs) - 1
        if is_accumulator or (is_special and spelling.in_place):
            target = place
        if not is_accumulator and not (operand is BIT and form.reads_vcc):
            sources.append(spelling.text.format(place) if is_special else place)

    results, bits = zip(*(form.outcome(row) or (0, 0) for row in rows), strict=True)
    expected: dict[str, Values] = {}
    if target:
        old = given.get(target) or background(target)
        assert not isinstance(old, int)
        expected[target] = results if active == ALL_LANES else in_lanes(active, results, old)
    if form.writes_mask:
        expected["s[26:27]" if names_masks else "vcc"] = mask_of(bits) & active
    operands = ", ".join([*expected, *sources])
    if form.writes_exec:
        expected["exec"] = mask_of(bits) & active
    code = f"{form.mnemonic}{spelling.encoding} {operands}{spelling.suffix}"
    return Trial(code, given, expected, form.processors)


def uniform_operands(form: Form, encoding: str, index: int, rows: Sequence[Row]) -> Iterator[Trial]:
    """The input as a scalar register, an inline constant and a literal, where it may be one."""
    operand = form.inputs[index]
    if encoding == "_e32" and index > 0:
        return
    text, bits = operand.inline_constant(sum(form.mnemonic.encode()) + index + len(encoding))
    choices = [(Spelling(encoding, index, text), bits)]
    # An instruction may read only one scalar value, and a mask is one.
    if BIT not in form.inputs:
        choices.append((Spelling(encoding, index, is_scalar=True), rows[0][index]))
        if encoding == "_e32":
            text, bits = operand.literal()
            choices.append((Spelling(encoding, index, text), bits))
        elif operand.kind:
            negated = Spelling(encoding, index, "-{}", is_scalar=True, flip=operand.kind.sign)
            choices.append((negated, rows[-1][index]))
            if form.has_abs:
                size = rows[-1][index] & ~operand.kind.sign
                choices.append((replace(negated, text="|{}|"), size))
                choices.append((replace(negated, text="-|{}|", flip=0), size | operand.kind.sign))
                choices.append((Spelling(encoding, index, "|-4.0|"), operand.kind.of(4)))
    for spelling, value in choices:
        if not (operand.has_constants or spelling.is_scalar):
            continue
        changed = ((*row[:index], value, *row[index + 1 :]) for row in rows[:16])
        if own := [row for row in changed if form.outcome(row)]:
            yield trial_of(form, spelling, own)
            yield trial_of(form, spelling, own, 1)


def modified_operands(
    form: Form, encoding: str, index: int, rows: Sequence[Row]
) -> Iterator[Trial]:
    kind = form.inputs[index].kind
    if kind is None or encoding == "_e32":
        return
    yield trial_of(form, Spelling(encoding, index, "-{}", flip=kind.sign), rows)
    if form.has_abs:
        positive = [row for row in rows if row[index] < kind.sign]
        negative = [row for row in rows if row[index] >= kind.sign]
        yield trial_of(form, Spelling(encoding, index, "|{}|", flip=kind.sign), positive)
        yield trial_of(form, Spelling(encoding, index, "|{}|"), positive, 1)
        yield trial_of(form, Spelling(encoding, index, "-|{}|"), negative)


def extended_encodings(form: Form, rows: Sequence[Row]) -> Iterator[Trial]:
    """That the DPP and SDWA forms compute the same. Their own fields are tested apart."""
    types = [*form.inputs, *([form.result] if form.result else [])]
    if not form.is_short or any(operand.width == 64 for operand in types):
        return
    if form.result:
        yield trial_of(form, Spelling("_dpp", 0, suffix=" row_mirror", mirror=15), rows)
    if not form.accumulates:
        suffix = " dst_sel:DWORD dst_unused:UNUSED_PAD" if form.result else ""
        yield trial_of(form, Spelling("_sdwa", suffix=f"{suffix} src0_sel:DWORD"), rows, SOME_LANES)


def trials_of(form: Form) -> Iterator[Trial]:
    offered = [*rows_for(form.inputs, form.mnemonic), *form.rows]
    rows = [row for row in offered if form.outcome(row)]
    assert 3 * len(rows) >= len(offered), f"the rule of {form.mnemonic} leaves too much open"
    encodings = ("_e32", "_e64") if form.is_short else ("",)
    for start in range(0, len(rows), len(LANES)):
        yield trial_of(form, Spelling(encodings[0]), rows[start : start + len(LANES)])
    for row in rows[:6]:
        yield trial_of(form, Spelling(encodings[0]), [row], 1)
    for encoding in encodings:
        for active in MASKS:
            yield trial_of(form, Spelling(encoding), rows, active)
        for index, operand in enumerate(form.inputs[: -1 if form.accumulates else None]):
            if operand is BIT:
                continue
            yield from uniform_operands(form, encoding, index, rows)
            yield from modified_operands(form, encoding, index, rows)
            if form.result and form.result.width == operand.width and not form.accumulates:
                yield trial_of(form, Spelling(encoding, index, in_place=True), rows, SOME_LANES)
    yield from extended_encodings(form, rows)


def named_trials(forms: Iterator[Form]) -> Iterator[tuple[str, Trial]]:
    return ((form.mnemonic, trial) for form in forms for trial in trials_of(form))
