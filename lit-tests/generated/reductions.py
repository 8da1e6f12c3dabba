"""Draws one iteration's share of a reduction, and adds the clause to the iteration's scope.

One iteration, or a few, decide each result, so that a share which is lost shows.
"""

from expressions import Iteration, load, operand, value
from scalars import COMPLEX, DOUBLE, INT, INTEGERS, LOGICAL, LONG, NUMBERS, Scalar
from syntax import Lines


def add_clause(at: Iteration, operator: str, item: str) -> None:
    identifier = at.draft.syntax.reduction_identifier(operator)
    at.scope.reductions.append(f"reduction({identifier}: {item})")


def reduced(at: Iteration, operator: str, scalar: Scalar, initial: int) -> str:
    variable = at.draft.result(scalar, initial)
    add_clause(at, operator, variable)
    return variable


def total(at: Iteration) -> Lines:
    draft = at.draft
    scalar, operator = draft.scalar(NUMBERS), draft.pick(*"+++++-")
    variable = reduced(at, operator, scalar, draft.pick(0, 0, 17))
    share = value(at, scalar)
    if scalar.is_integer and scalar.bits == 64:
        # The sum then carries between its halves.
        share = f"{share} * {draft.syntax.literal(3_000_000_019, scalar)}"
    return draft.syntax.update(variable, operator, share)


def product(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    variable = reduced(at, "*", draft.scalar(NUMBERS), draft.pick(1, 3))
    negate = syntax.when(f"{load(at, INT)} < 0", syntax.update(variable, "*", "(-1)"))
    is_doubled = f"{at.modulo(at.size // 4 + 1)} == 0"
    return syntax.when(is_doubled, syntax.update(variable, "*", 2), negate)


def extreme(at: Iteration) -> Lines:
    """All values may be on one side of zero, which shows a wrong identity."""
    draft, syntax = at.draft, at.draft.syntax
    scalar, operator = draft.scalar(NUMBERS), draft.pick("min", "max")
    middle, sign = draft.pick(50, 50, -50), 1 if operator == "max" else -1
    if scalar.kind == "unsigned":
        middle = draft.pick(50, scalar.highest // 2, scalar.highest - 50)
    variable = reduced(at, operator, scalar, middle + sign * draft.pick(-30, -30, -30, 40))
    peak = syntax.literal(middle + sign * 20, scalar)
    usual = f"{syntax.literal(middle, scalar)} + {operand(at, scalar)}"
    share = draft.local(at.scope, "t", scalar)
    lines = syntax.assign(share, syntax.choose(at.is_at(at.some_position()), peak, usual))
    if scalar.kind == "real" and draft.chance(0.5):
        return lines + syntax.assign(variable, syntax.libm(f"f{operator}", scalar, variable, share))
    return lines + syntax.update(variable, operator, share)


def bitwise(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    scalar, operator = draft.scalar(INTEGERS), draft.pick(*"&|^")
    variable = reduced(at, operator, scalar, scalar.highest - 2 if operator == "&" else 2)
    stride = at.size // (scalar.bits - 2) + 1
    mask = syntax.binary(syntax.literal(1, scalar), "<<", f"({at.position} / {stride})")
    if operator == "&":
        mask = syntax.binary(mask, "^", syntax.literal(scalar.highest, scalar))
    is_chosen = f"{at.modulo(stride)} == {draft.random.randrange(stride)}"
    return syntax.when(is_chosen, syntax.update(variable, operator, mask))


def logical(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    scalar = LOGICAL if draft.is_fortran else draft.pick(LOGICAL, INT, INT, LONG, DOUBLE)
    operator = draft.pick("&&", "||", *[".eqv.", ".neqv."] * draft.is_fortran)
    variable = reduced(at, operator, scalar, int((operator == "&&") != draft.chance(0.1)))
    position = draft.number(draft.pick(at.some_position(), at.some_position(), at.size))
    share = syntax.binary(at.position, "!=" if operator == "&&" else "==", position)
    return syntax.update(variable, operator, share)


def complex_number(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    scalar, operator = draft.pick(*COMPLEX), draft.pick(*"++*")
    if at.scope.is_simd:
        # GCC crashes when it passes a complex `float` between lanes.
        scalar = COMPLEX[1]
    variable = reduced(at, operator, scalar, 3)
    if operator == "+":
        return syntax.update(variable, "+", syntax.complex(value(at), value(at), scalar))
    turn = syntax.update(variable, "*", syntax.complex("0", "1", scalar))
    return syntax.when(f"{load(at, INT)} > 0", turn)


def array(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    scalar, operator = draft.scalar(NUMBERS), draft.pick("+", "+", "max")
    size = draft.pick(1, 3, 8, 33)
    bins = draft.variable("h", scalar, size)
    draft.fill(bins, scalar, size)
    draft.show(bins, scalar, size)
    add_clause(at, operator, draft.pick(bins, syntax.section(bins, size)))
    share = draft.local(at.scope, "t", scalar)
    lines = syntax.assign(share, value(at, scalar))
    return lines + syntax.update(syntax.element(bins, at.modulo(size)), operator, share)


def shifted_sum(at: Iteration) -> Lines:
    """A user-defined reduction that looks like a sum, but whose identity is -1."""
    draft = at.draft
    scalar, name = draft.pick(INT, LONG, DOUBLE), draft.global_name("shifted")
    type_name = scalar.fortran if draft.is_fortran else scalar.c
    draft.definitions += draft.syntax.directive(
        f"declare reduction({name} : {type_name} : omp_out = omp_out + omp_in + 1) "
        "initializer(omp_priv = -1)"
    )
    return draft.syntax.update(reduced(at, name, scalar, 4), "+", value(at, scalar))


def location_of_maximum(at: Iteration) -> Lines:
    """A user-defined reduction of a C structure, whose copies start from the original."""
    draft = at.draft
    pair, best, own = draft.global_name("pair"), draft.name("best"), draft.name("t")
    draft.definitions += [
        f"typedef struct {{ int value, position; }} {pair};",
        f"static inline void {pair}_merge({pair} *a, const {pair} *b) {{",
        "  if (b->value > a->value || (b->value == a->value && b->position < a->position))",
        "    *a = *b;",
        "}",
        f"#pragma omp declare reduction({pair}_max : {pair} : "
        f"{pair}_merge(&omp_out, &omp_in)) initializer(omp_priv = omp_orig)",
    ]
    draft.declarations.append(f"{pair} {best} = {{-1000, -1}};")
    draft.after.append(f'show("{best}", "{INT.storage}", 2, &{best});')
    add_clause(at, f"{pair}_max", best)
    return [f"{pair} {own} = {{{value(at)}, {at.position}}};", f"{pair}_merge(&{best}, &{own});"]


def draw_reduction(at: Iteration) -> Lines:
    weights = {total: 10, extreme: 5, product: 2, bitwise: 3, logical: 2, complex_number: 2}
    weights |= {array: 2, shifted_sum: 1}
    if not at.draft.is_fortran and not at.scope.is_simd:
        weights[location_of_maximum] = 1
    return at.draft.weighted(weights)(at)
