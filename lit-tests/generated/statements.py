"""Draws the statements of a loop's body that need no synchronization.

Most add to an element of their own, so that an iteration which runs twice shows.
"""

from draft import Draft, Scope
from expressions import Iteration, condition, load, operand, value
from scalars import INT, NUMBERS
from syntax import Lines


def store(at: Iteration) -> Lines:
    draft, scalar = at.draft, at.draft.scalar(NUMBERS)
    if draft.chance(0.25):
        return draft.syntax.assign(at.own_element(scalar), value(at, scalar))
    return draft.syntax.update(at.own_element(scalar), draft.pick(*"++-"), value(at, scalar))


def branch(at: Iteration) -> Lines:
    return at.draft.syntax.when(condition(at), store(at), store(at) if at.draft.chance(0.5) else [])


def inner_sum(at: Iteration) -> Lines:
    """A sequential loop, whose length may differ between neighbouring iterations."""
    draft, syntax = at.draft, at.draft.syntax
    scalar = draft.scalar(NUMBERS)
    total, row = draft.local(at.scope, "t", scalar), draft.input(scalar, 8)
    loop = draft.counter(at.scope, at.modulo(9) if draft.chance(0.5) else draft.number(5))
    term = f"{syntax.element(row, loop.variable)} * {operand(at, scalar)}"
    lines = syntax.assign(total, 0) + syntax.loop(loop, syntax.update(total, "+", term))
    return lines + syntax.update(at.own_element(scalar), "+", total)


def search(at: Iteration) -> Lines:
    """A `while` loop that neighbouring iterations leave at different times."""
    draft, syntax = at.draft, at.draft.syntax
    number, steps = draft.local(at.scope, "t"), draft.local(at.scope, "t")
    is_even = f"{syntax.binary(number, '%', 2)} == 0"
    step = syntax.when(is_even, syntax.update(number, "/", 2), syntax.update(number, "+", 1))
    lines = syntax.assign(number, at.modulo(23)) + syntax.assign(steps, 0)
    lines += syntax.while_loop(f"{number} > 1", step + syntax.update(steps, "+", 1))
    return lines + syntax.update(at.own_element(INT), "+", steps)


def table_lookup(draft: Draft, scope: Scope, seed: str, index: str) -> tuple[Lines, str]:
    """Fills a private array from `seed`. Returns that, and an element that `index` chooses."""
    # A large array costs the rewriter room, but only a few of its elements cost the test time.
    syntax, size, spacing = draft.syntax, draft.pick(2, 5, 5, 12), draft.pick(1, 1, 1, 3, 100)
    if scope.is_simd:
        # GCC may give a lane only 128 bytes for its private variables and its callees' frames.
        size, spacing = draft.pick(2, 4), 1
    table = draft.local(scope, "table", INT, size * spacing)
    loop = draft.counter(scope, size)
    slot = syntax.element(table, f"{loop.variable} * {spacing}")
    lines = syntax.loop(loop, syntax.assign(slot, f"{seed} + 3 * {loop.variable}"))
    return lines, syntax.element(table, f"{syntax.binary(index, '%', size)} * {spacing}")


def private_array(at: Iteration) -> Lines:
    lines, element = table_lookup(at.draft, at.scope, at.position, f"({load(at, INT)} + 9)")
    return lines + at.draft.syntax.update(at.own_element(INT), "+", element)


def helper(draft: Draft, is_in_simd: bool = False) -> str:
    """Defines a function of two integers, the second from 0 to 18. It may be recursive."""
    syntax, name, scope = draft.syntax, draft.global_name("helper"), Scope(is_in_simd)
    # The helper's variables must not be declared in the program's function.
    outer, draft.declarations = draft.declarations, []
    body, result = table_lookup(draft, scope, "a", "b") if draft.chance(0.7) else ([], "a * 3 - b")
    declarations, draft.declarations = draft.declarations + scope.declarations, outer
    match "leaf" if is_in_simd else draft.pick("leaf", "leaf", "recursive", "caller"):
        case "recursive":
            inner = syntax.when("b > 1", syntax.assign("deeper", f"{name}(a + 1, b / 3)"))
        case "caller":
            inner = syntax.assign("deeper", f"{helper(draft)}(a - 2, b)")
        case _:
            inner = []
    declarations += syntax.declare("deeper", INT)
    body += syntax.assign("deeper", 1) + inner
    draft.functions += syntax.function(name, declarations, body, f"{result} - 2 * deeper")
    return name


def call(at: Iteration) -> Lines:
    result = f"{helper(at.draft, at.scope.is_simd)}({at.position}, {load(at, INT)} + 9)"
    lines = at.draft.syntax.update(at.own_element(INT), "+", result)
    return at.draft.syntax.when(condition(at), lines) if at.draft.chance(0.3) else lines


def lastprivate(at: Iteration) -> Lines:
    scalar = at.draft.scalar(NUMBERS)
    variable = at.draft.result(scalar, 77)
    at.scope.clauses.append(f"lastprivate({variable})")
    last = f"{value(at, scalar)} + {at.draft.syntax.cast(at.position, scalar)}"
    return at.draft.syntax.assign(variable, last)


def conditional_lastprivate(at: Iteration) -> Lines:
    syntax, variable = at.draft.syntax, at.draft.result(INT, 77)
    at.scope.clauses.append(f"lastprivate(conditional: {variable})")
    is_chosen = syntax.binary(f"({load(at, INT)} > 7)", "||", f"({at.position} == 0)")
    return syntax.when(is_chosen, syntax.assign(variable, at.position))


def linear(at: Iteration) -> Lines:
    draft = at.draft
    variable, step = draft.result(INT, 5), draft.number(draft.pick(1, 2, -3))
    at.scope.clauses.append(f"linear({variable}: {step})")
    lines = draft.syntax.update(at.own_element(INT), "+", variable)
    return lines + draft.syntax.update(variable, "+", step)


def firstprivate_cache(at: Iteration) -> Lines:
    """A thread keeps a value from one iteration to the next, and the result does not show how."""
    draft, syntax = at.draft, at.draft.syntax
    key, cached = draft.variable("key", INT), draft.variable("cached", INT)
    draft.before += syntax.assign(key, 0) + syntax.assign(cached, 5)
    at.scope.clauses.append(f"firstprivate({key}, {cached})")
    row = f"{at.position} / {draft.pick(3, 40)}"
    refresh = syntax.assign(key, row) + syntax.assign(cached, f"{key} * 7 + 5")
    lines = syntax.when(syntax.binary(key, "!=", row), refresh)
    return lines + syntax.update(at.own_element(INT), "+", cached)


def firstprivate_array(at: Iteration) -> Lines:
    """An iteration changes its thread's copy, reads it, and puts it back."""
    draft, syntax = at.draft, at.draft.syntax
    size = draft.pick(2, 4, 19)
    table = draft.variable("table", INT, size)
    draft.fill(table, INT, size)
    at.scope.clauses.append(f"firstprivate({table})")
    changed = syntax.element(table, at.modulo(size))
    read = syntax.element(table, syntax.binary(f"({load(at, INT)} + 9)", "%", size))
    lines = syntax.update(changed, "+", at.position) + syntax.update(at.own_element(INT), "+", read)
    return lines + syntax.update(changed, "-", at.position)
