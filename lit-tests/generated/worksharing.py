"""Draws a loop nest with its body, its directives and their clauses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import atomics
import c_statements
import statements
from draft import Draft, Scope
from expressions import Iteration, condition
from nests import Nest, draw_nest
from reductions import draw_reduction
from syntax import Cxx, Lines

Statement = Callable[[Iteration], Lines]


@dataclass(frozen=True)
class Construct:
    """A loop's own directive."""

    leaves: list[str]  # the words of its name
    nowait: bool

    @property
    def is_simd(self) -> bool:
        """GCC makes a `simd` loop of `loop` too."""
        return "simd" in self.leaves or "loop" in self.leaves

    @property
    def may_ask_libgomp(self) -> bool:
        """Whether libgomp may keep state for the loop, as it does for a dynamic schedule.

        From GCC 13 on, its barrier on NVIDIA's GPUs may free that state early, and the loop then
        runs twice. A combined construct ends in no such barrier.
        """
        return self.leaves[0] != "for" or self.nowait


def statement_weights(draft: Draft, construct: Construct, nest: Nest) -> dict[Statement, float]:
    """The statements that OpenMP allows and GCC gets right here, and how often to draw each."""
    leaves, is_c, is_cxx = construct.leaves, not draft.is_fortran, isinstance(draft.syntax, Cxx)
    # On NVIDIA's GPUs, the lanes of a `simd` loop may share a variable whose address a callee gets,
    # as it does for every Fortran argument. If anything keeps such a loop to one lane, its atomics
    # run 32 times. On the host, an atomic scalar there gets a null address.
    is_scalar = not construct.is_simd
    has_threads = "for" in leaves and is_scalar
    # With no iteration, OpenMP does not say what `lastprivate` and `linear` leave behind.
    has_last = nest.size > 0 and not nest.is_triangular and "loop" not in leaves
    is_one_team = "distribute" not in leaves
    is_simple = has_last and is_one_team and len(nest.loops) == 1
    # gfortran refuses a variable in both `linear` and `map`.
    may_be_linear = is_simple and has_threads and (is_c or "target" not in leaves)

    # Each row has a statement, its weight, and whether it may stand here.
    rows: list[tuple[Statement, float, bool]] = [
        (statements.store, 10, True),
        (draw_reduction, 9, True),
        (statements.branch, 2, True),
        (statements.inner_sum, 2, True),
        (statements.search, 1, True),
        (statements.private_array, 2, True),
        (statements.call, 2, is_c or is_scalar),
        (statements.lastprivate, 2, has_last),
        (statements.firstprivate_cache, 1, has_threads),
        (statements.firstprivate_array, 1, has_threads),
        (c_statements.switch, 0.5, is_c),
        (c_statements.address_of_private, 1, is_c and is_scalar),
        (c_statements.structure, 0.5, is_c and is_scalar),
        (c_statements.lambda_call, 2, is_cxx and is_scalar),
    ]
    if not draft.is_plain:
        rows += [
            (statements.linear, 6, may_be_linear),
            (statements.conditional_lastprivate, 2, is_simple and construct.may_ask_libgomp),
            (atomics.update, 5, is_scalar),
            (atomics.ticket, 4, is_scalar),
            (atomics.exchange, 2, is_scalar),
            (atomics.maximum, 2, is_scalar),
            (atomics.flag, 1, is_scalar),
            (atomics.critical, 4, has_threads and is_one_team),
            (c_statements.indirect_call, 1, is_c and has_threads),
            (c_statements.heap_block, 1, is_c and has_threads),
            (c_statements.private_object, 3, is_cxx and has_threads),
        ]
    return {statement: weight for statement, weight, is_allowed in rows if is_allowed}


def iteration_in(draft: Draft, scope: Scope, nest: Nest) -> tuple[Iteration, Lines]:
    """Also returns the statement that gives the iteration's position a name, if it needs one."""
    if nest.position.isidentifier():
        return Iteration(draft, scope, nest.position, nest.size), []
    position = draft.local(scope, "k")
    return Iteration(draft, scope, position, nest.size), draft.syntax.assign(
        position, nest.position
    )


def draw_body(at: Iteration, construct: Construct, nest: Nest) -> Lines:
    draft, weights = at.draft, statement_weights(at.draft, construct, nest)
    body = []
    for _ in range(draft.pick(1, 1, 2, 2, 3)):
        body += draft.weighted(weights)(at)
    if at.scope.reductions and draft.chance(0.3):
        body += draw_reduction(at) + draw_reduction(at)
    if draft.chance(0.06):
        body += draft.syntax.when(condition(at), draft.syntax.next_iteration())
        body += statements.store(at)
    return body


def launch_clauses(draft: Draft, leaves: Sequence[str]) -> list[str]:
    """Clauses on the number of teams and threads, which no result may depend on."""
    clauses = []
    if "teams" in leaves and draft.chance(0.08 if draft.is_plain else 0.3):
        clauses.append(f"num_teams({draft.number(draft.pick(1, 2, 3, 7, 20))})")
    if draft.is_plain:
        return clauses
    if "teams" in leaves and draft.chance(0.25):
        clauses.append(f"thread_limit({draft.number(draft.pick(1, 2, 3, 8, 33, 256))})")
    if "parallel" in leaves and draft.chance(0.25):
        clauses.append(f"num_threads({draft.number(draft.pick(1, 2, 3, 5, 8, 33))})")
    if "parallel" in leaves and draft.chance(0.15):
        clauses.append(f"if(parallel: {draft.number(draft.pick(0, 1))} > 0)")
    return clauses


def schedule_clauses(draft: Draft, construct: Construct, scope: Scope, nest: Nest) -> list[str]:
    def chunk() -> str:
        return f", {draft.number(draft.pick(1, 2, 7, 32, 100))}" if draft.chance(0.7) else ""

    leaves, outermost = construct.leaves, nest.loops[0].header
    if nest.is_triangular:
        return []
    if draft.is_plain:
        return ["schedule(static)"] if "for" in leaves and draft.chance(0.1) else []
    clauses = []
    if "for" in leaves and draft.chance(0.35):
        # `auto` is left out, for which GCC may call libgomp with the wrong arguments.
        kinds = ["static"] * 4
        # In a loop that counts down, GCC hands libgomp a positive step if the iterator is unsigned,
        # and takes the wrong iteration for `lastprivate(conditional:)`.
        is_conditional = any("conditional" in clause for clause in scope.clauses)
        may_descend = "unsigned" not in outermost.c_type and not is_conditional
        if construct.may_ask_libgomp and (outermost.ascends or may_descend):
            kinds += ["dynamic", "guided", "runtime"]
        kind = draft.pick(*kinds)
        clauses.append(f"schedule({kind}{'' if kind == 'runtime' else chunk()})")
    if "distribute" in leaves and draft.chance(0.25):
        clauses.append(f"dist_schedule(static{chunk()})")
    if "simd" in leaves and draft.chance(0.2):
        clauses.append(f"{draft.pick('simdlen', 'safelen')}({draft.pick(1, 4, 32)})")
    return clauses


def loop_construct(
    draft: Draft, directives: tuple[str, ...], also: Statement | None = None, nowait: bool = False
) -> Lines:
    """One nest under `directives`, outermost first. `also` writes the body's first statement."""
    construct = Construct(directives[-1].split(), nowait)
    scope = Scope(is_simd=construct.is_simd)
    depth = draft.pick(1, 1, 1, 2, 2, 3)
    collapsed = draft.pick(depth, depth, draft.random.randint(1, depth))
    nest = draw_nest(draft, scope, depth, collapsed)
    at, body = iteration_in(draft, scope, nest)
    body += (also(at) if also else []) + draw_body(at, construct, nest)
    lines = nest.around(draft, scope.declarations + body)

    clauses = [f"collapse({collapsed})"] * (collapsed > 1) + scope.private_clauses + scope.clauses
    clauses += scope.reductions + schedule_clauses(draft, construct, scope, nest)
    clauses += ["nowait"] * nowait
    for directive in reversed(directives):
        own = directive.split()
        clauses += launch_clauses(draft, own)
        if "teams" in own and "distribute" not in own and "distribute" in construct.leaves:
            clauses += scope.reductions
        if "target" in own:
            clauses += draft.launch()
        lines, clauses = draft.syntax.construct(directive, clauses, lines), []
    return lines
