"""Vector comparisons: section 12.9 of the MI200 manual."""

from collections.abc import Iterator

from cases.scalar import Rule
from harness.operands import TYPES, Type
from harness.real import Real
from harness.vector_form import Form

# The outcomes for which each comparison is true: less, equal, greater, unordered.
ORDERED = {"f": "", "lt": "<", "eq": "=", "le": "<=", "gt": ">", "ge": ">="}
INTEGER = ORDERED | {"ne": "<>", "t": "<=>"}
FLOATING = ORDERED | {"lg": "<>", "o": "<=>", "u": "?", "tru": "<=>?"}
FLOATING |= {"nge": "<?", "nlg": "=?", "ngt": "<=?", "nle": ">?", "neq": "<>?", "nlt": ">=?"}
CLASSES = Type(32, [0, 0xFFFFFC00, 0x3FF, 0x155, *(1 << bit for bit in range(10))])


def order(a: int | Real, b: int | Real) -> str:
    if isinstance(a, Real) and isinstance(b, Real):
        return "?" if a.is_nan or b.is_nan else order(a.rank, b.rank)
    assert isinstance(a, int) and isinstance(b, int)
    return "<" if a < b else ">" if a > b else "="


def class_of(a: Real) -> int:
    if a.is_nan:
        return 0 if a.is_signalling else 1
    size = 0 if a.is_zero else 1 if a.is_subnormal else 3 if a.is_infinite else 2
    return 5 - size if a.negative else 6 + size


def both_forms(name: str, inputs: list[Type], rule: Rule) -> Iterator[Form]:
    yield Form(f"v_cmp_{name}", None, inputs, rule, writes_mask=True)
    yield Form(f"v_cmpx_{name}", None, inputs, rule, writes_mask=True, writes_exec=True)


def forms() -> Iterator[Form]:
    for name in ("i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"):
        own = TYPES[name]
        for relation, outcomes in (FLOATING if own.kind else INTEGER).items():
            yield from both_forms(
                f"{relation}_{name}",
                [own, own],
                lambda a, b, outcomes=outcomes: order(a, b) in outcomes,
            )
        if own.kind:
            yield from both_forms(
                f"class_{name}", [own, CLASSES], lambda a, b: b >> class_of(a) & 1
            )
