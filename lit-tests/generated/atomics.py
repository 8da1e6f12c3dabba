"""Draws the statements of a loop's body that synchronize. No result depends on their order."""

from draft import MOST_REPEATS
from expressions import Iteration, value
from scalars import DOUBLE, FLOAT, INT, INTEGERS, LONG, NUMBERS, UNSIGNED
from syntax import Lines


def update(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    operator, bins = draft.pick(*"+++-^|"), draft.pick(1, 2, 5, 33)
    # GCC 12's atomics on 8 and 16 bits may overwrite the neighbouring bytes.
    scalar = draft.scalar([s for s in (NUMBERS if operator in "+-" else INTEGERS) if s.bits >= 32])
    target = syntax.element(draft.output(scalar, bins), at.modulo(bins))
    order = draft.pick("", "", "", " seq_cst")
    return syntax.directive(f"atomic{order}") + syntax.update(target, operator, value(at, scalar))


def ticket(at: Iteration) -> Lines:
    """Each iteration draws a number from a counter, and marks the element of that number."""
    draft, syntax = at.draft, at.draft.syntax
    scalar = draft.scalar([INT, INT, LONG, UNSIGNED, FLOAT, DOUBLE, DOUBLE])
    counter, drawn = draft.result(scalar, 0), draft.local(at.scope, "t", scalar)
    # A step that the compiler knows gives one instruction, and another may give a loop.
    steps = [syntax.assign(drawn, counter), syntax.update(counter, "+", draft.number(1, scalar))]
    draft.random.shuffle(steps)
    marks = draft.output(INT, at.size * MOST_REPEATS)
    mark = syntax.update(syntax.element(marks, syntax.cast(drawn, INT)), "+", 1)
    return syntax.construct("atomic capture", [], steps[0] + steps[1]) + mark


def exchange(at: Iteration) -> Lines:
    """Every value that goes into a slot comes out once, or stays there."""
    draft, syntax = at.draft, at.draft.syntax
    scalar = draft.pick(INT, LONG, DOUBLE)
    slot, total = draft.result(scalar, 3, is_shown=False), draft.result(scalar, 0)
    old = draft.local(at.scope, "t", scalar)
    draft.after += syntax.update(total, "+", slot)
    swap = syntax.assign(old, slot) + syntax.assign(slot, value(at, scalar))
    lines = syntax.construct("atomic capture", [], swap)
    return lines + syntax.directive("atomic") + syntax.update(total, "+", old)


def maximum(at: Iteration) -> Lines:
    draft, syntax = at.draft, at.draft.syntax
    scalar = draft.pick(INT, LONG, DOUBLE)
    most, own = draft.result(scalar, -500), draft.local(at.scope, "t", scalar)
    lines = syntax.assign(own, f"{value(at, scalar)} + {at.modulo(101)}")
    if draft.is_fortran:
        return lines + syntax.directive("atomic") + syntax.update(most, "max", own)
    raise_it = syntax.when(f"{most} < {own}", syntax.assign(most, own))
    return lines + syntax.directive("atomic compare") + raise_it


def flag(at: Iteration) -> Lines:
    syntax, found = at.draft.syntax, at.draft.result(INT, 0)
    write = syntax.directive("atomic write") + syntax.assign(found, 1)
    return syntax.when(at.is_at(at.some_position()), write)


def critical(at: Iteration) -> Lines:
    """OpenMP's `critical` excludes only the threads of one team."""
    draft, syntax = at.draft, at.draft.syntax
    count, total = draft.result(INT, 0), draft.result(LONG, 0)
    body = syntax.update(count, "+", 1) + syntax.update(total, "+", f"{count} + {value(at)}")
    name = [f"({draft.global_name('lock')})"] if draft.chance(0.4) else []
    return syntax.when(
        f"{at.modulo(at.size // 100 + 1)} == 0", syntax.construct("critical", name, body)
    )
