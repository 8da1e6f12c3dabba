"""Draws the target regions of a program from worksharing loops."""

from draft import MOST_REPEATS, Draft, Scope
from expressions import Iteration, value
from nests import Nest, draw_loop
from reductions import add_clause
from scalars import DOUBLE, INT, LONG
from statements import store
from syntax import Lines
from worksharing import iteration_in, launch_clauses, loop_construct

# Directives, outermost first, with how often to draw them.
PLAIN_SHAPES: dict[tuple[str, ...], float] = {
    ("target teams distribute parallel for",): 20,
    ("target", "teams distribute parallel for"): 2,
    ("target teams", "distribute parallel for"): 3,
    ("target", "teams", "distribute parallel for"): 1,
    ("target parallel for",): 3,
    ("target", "parallel for"): 1,
}
OTHER_SHAPES: dict[tuple[str, ...], float] = {
    ("target teams distribute parallel for simd",): 12,
    ("target teams", "distribute parallel for simd"): 2,
    ("target parallel for simd",): 3,
    ("target parallel for",): 6,
    ("target parallel", "for"): 3,
    ("target", "parallel", "for simd"): 1,
    ("target teams distribute",): 2,
    ("target teams distribute simd",): 2,
    ("target simd",): 1,
    ("target teams loop",): 5,
    ("target teams", "loop"): 1,
    ("target parallel loop",): 2,
}


def one_loop(draft: Draft) -> Lines:
    shapes = PLAIN_SHAPES if draft.is_plain else PLAIN_SHAPES | OTHER_SHAPES
    return loop_construct(draft, draft.weighted(shapes))


class Chain:
    """Makes each loop read what other threads wrote in the last, so that a missed join shows."""

    def __init__(self, draft: Draft):
        self.draft = draft
        self.carry = draft.result(INT, 1)
        self.array, self.size = draft.input(INT, 1), 1

    def link(self, at: Iteration) -> Lines:
        draft, syntax = self.draft, self.draft.syntax
        mirrored = syntax.element(
            draft.use(self.array), f"{self.size - 1} - {at.modulo(self.size)}"
        )
        self.array, self.size = draft.output(INT, at.size), max(at.size, 1)
        own = syntax.element(self.array, at.position)
        return syntax.update(own, "+", f"{mirrored} + {draft.use(self.carry)}")

    def step(self) -> Lines:
        """A statement for one thread, between two loops."""
        syntax = self.draft.syntax
        last = syntax.element(self.array, self.size - 1)
        return syntax.assign(self.carry, syntax.binary(f"({self.carry} * 3 + {last})", "%", 50))


def repeated(draft: Draft, body: Lines) -> Lines:
    if draft.chance(0.6):
        return body
    return draft.syntax.loop(draft.counter(None, draft.number(draft.pick(2, MOST_REPEATS))), body)


def several_regions(draft: Draft) -> Lines:
    """Regions that work on the same data in turn, perhaps in a loop on the host."""
    chain, lines = Chain(draft), []
    for _ in range(draft.pick(2, 2, 3)):
        lines += loop_construct(draft, draft.weighted(PLAIN_SHAPES), chain.link)
    if draft.chance(0.3):
        lines = draft.syntax.loop(draft.counter(None, 2), lines)
        draft.launches *= 2
    return draft.syntax.construct("target data", draft.array_maps(), lines)


def several_forks(draft: Draft) -> Lines:
    """One region that forks several times, with sequential code in between."""
    chain, lines = Chain(draft), []
    for _ in range(draft.pick(2, 2, 3)):
        simd = " simd" * (not draft.is_plain and draft.chance(0.3))
        lines += loop_construct(draft, (f"parallel for{simd}",), chain.link) + chain.step()
    lines = repeated(draft, lines)
    return draft.syntax.construct("target", draft.launch(), lines)


def several_loops(draft: Draft) -> Lines:
    """One parallel region with several loops, barriers, and steps for one thread."""
    syntax, chain, lines = draft.syntax, Chain(draft), []
    barrier = syntax.directive("barrier")
    for _ in range(draft.pick(2, 2, 3)):
        nowait = draft.chance(0.3)
        lines += loop_construct(draft, (draft.pick("for", "for", "for simd"),), chain.link, nowait)
        lines += barrier * nowait
        match draft.pick("single", "master", "masked", "none"):
            case "single":
                lines += syntax.construct("single", [], chain.step())
            case "master" | "masked" as name:
                lines += syntax.construct(name, [], chain.step()) + barrier
    lines = repeated(draft, lines)
    clauses = launch_clauses(draft, ["parallel"])
    return syntax.construct("target parallel", clauses + draft.launch(), lines)


def rows_and_columns(draft: Draft) -> Lines:
    """An outer loop over rows, and inner loops that share a row's scratch array and sum."""
    syntax, scope = draft.syntax, Scope()
    levels = [("target teams distribute", "parallel for")] * 3
    if not draft.is_plain:
        levels += [("target teams distribute", "parallel for simd")] * 2
        levels += [("target teams distribute parallel for", "simd")] * 2
        # A `loop` in a `teams loop` is left out: GCC gives its lanes no room for a row.
        levels += [("target parallel for", "parallel for")]
    outer, inner = draft.pick(*levels)
    rows = Nest([draw_loop(draft, draft.pick(0, 1, 3, 9, 17), scope)])
    width = draft.pick(0, 1, 31, 32, 33, 100, 257)
    row, body = iteration_in(draft, scope, rows)
    scalar = draft.pick(INT, LONG, DOUBLE)
    scratch, total = draft.local(scope, "row", scalar, width + 1), draft.local(scope, "t", scalar)

    def over_columns(is_first: bool) -> Lines:
        own = Scope(is_simd="simd" in inner)
        columns = Nest([draw_loop(draft, width, own)])
        column, lines = iteration_in(draft, own, columns)
        cell = f"({row.position} * {width} + {column.position})"
        at = Iteration(draft, own, cell, rows.size * width)
        if is_first:
            lines += syntax.assign(syntax.element(scratch, column.position), value(at, scalar))
        else:
            add_clause(at, "+", total)
            mirrored = syntax.element(scratch, f"{width - 1} - {column.position}")
            lines += syntax.update(total, "+", f"{mirrored} * {column.modulo(3)}") + store(at)
        if draft.is_fortran:
            # `simd` writes its iterator back.
            scope.private.append(columns.loops[0].header.variable)
        clauses = own.private_clauses + own.reductions + launch_clauses(draft, inner.split())
        return syntax.construct(inner, clauses, columns.around(draft, own.declarations + lines))

    body += over_columns(True) + syntax.assign(total, value(row, scalar)) + over_columns(False)
    body += syntax.update(row.own_element(scalar), "+", total)
    clauses = scope.private_clauses
    # On NVIDIA's GPUs, libgomp hangs if a parallel region of one thread has another inside it.
    if not ("parallel" in outer and "parallel" in inner):
        clauses += launch_clauses(draft, outer.split())
    loop = rows.around(draft, scope.declarations + body)
    return syntax.construct(outer, clauses + draft.launch(), loop)


def draw_regions(draft: Draft) -> Lines:
    weights = {one_loop: 20, several_regions: 1.5, several_forks: 1, rows_and_columns: 2}
    if not draft.is_plain:
        weights |= {several_forks: 2, several_loops: 4, rows_and_columns: 4}
    return draft.weighted(weights)(draft)
