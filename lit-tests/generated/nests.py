"""Draws loop nests: trip counts, iterator types, bounds and steps."""

import math
from dataclasses import dataclass

from draft import Draft, Scope
from scalars import INT, LONG, NARROW, UNSIGNED, UNSIGNED_LONG, Scalar
from syntax import Lines, LoopHeader

# Trip counts gather around a warp (32), a team (256) and a default launch (2,048).
SINGLE_COUNTS = [0, 1, 2, 7, 31, 32, 33, 63, 65, 100, 255, 256, 257, 1000, 2049, 2999]
NESTED_COUNTS = [0, *[1, 2, 3, 5, 8, 13, 31, 32, 33, 65, 257] * 3]
MOST_ITERATIONS = 3000


@dataclass(frozen=True)
class Loop:
    header: LoopHeader
    count: int  # for the inner loop of a triangle, the most iterations that it can have
    position: str  # an `int` that numbers the iterations, below `count`


@dataclass(frozen=True)
class Nest:
    loops: list[Loop]
    is_triangular: bool = False

    @property
    def size(self) -> int:
        return math.prod(loop.count for loop in self.loops)

    @property
    def position(self) -> str:
        """An `int` below `size` that differs between any two iterations."""
        position = self.loops[0].position
        for loop in self.loops[1:]:
            position = f"({position} * {loop.count} + {loop.position})"
        return position

    def around(self, draft: Draft, body: Lines) -> Lines:
        for loop in reversed(self.loops):
            body = draft.syntax.loop(loop.header, body)
        return body


def iterator(draft: Draft, scalar: Scalar, scope: Scope, is_sequential: bool) -> tuple[str, str]:
    """Its name, and its type for the loop's header."""
    if not draft.is_fortran:
        return draft.name("i"), scalar.c
    return draft.local(scope, "i", scalar) if is_sequential else draft.variable("i", scalar), ""


def usual_loop(draft: Draft, count: int, scope: Scope, is_sequential: bool) -> Loop:
    """From 0 or 1, in steps of 1."""
    scalar = draft.scalar([INT] * 6 + [LONG, UNSIGNED, UNSIGNED_LONG])
    variable, c_type = iterator(draft, scalar, scope, is_sequential)
    start = draft.pick(1, 1, 0) if draft.is_fortran else draft.pick(0, 0, 0, 1)
    comparison, last = ("<=", -1) if draft.is_fortran else ("<", 0)
    end = start + count + last
    # GCC folds `i < 0u` to false, and then refuses it as a loop's test.
    bound = draft.number(end, scalar) if end else draft.argument(end, scalar)
    header = LoopHeader(variable, c_type, f"{start}", comparison, bound, "1")
    position = variable if scalar == INT else draft.syntax.cast(variable, INT)
    return Loop(header, count, f"({position} - 1)" if start else position)


def unusual_loop(draft: Draft, count: int, scope: Scope, is_sequential: bool) -> Loop:
    """Any direction, step and place in the type's range. No iterator leaves that range."""
    # GCC's lanes run up to 32 steps beyond the end of a `simd` loop, and must not wrap around.
    margin = 34 if scope.is_simd else 1
    steps = count + 2 * margin
    narrow = [scalar for scalar in NARROW if 8 * steps < scalar.highest]
    scalar = draft.scalar([INT, INT, LONG, LONG, UNSIGNED, UNSIGNED_LONG] * 2 + narrow)
    ascends = draft.chance(0.5)
    step = draft.pick(1, 1, 2, 3, 7, scalar.highest // (2 * steps))
    span = steps * step
    # Across zero, across the largest `int`, across 32 bits, and at each end of the type.
    places = [0, 5, -span // 2, (1 << 31) - span // 2, (1 << 32) - span // 2]
    places += [scalar.lowest, scalar.highest - span]
    low = draft.pick(*(low for low in places if scalar.lowest <= low <= scalar.highest - span))
    sign = 1 if ascends else -1
    start = low + margin * step if ascends else low + span - margin * step
    # The nearest value that ends the loop may be short of a whole step.
    end = start + sign * (count * step - draft.pick(0, step - 1, step // 2))
    comparison = "<" if ascends else ">"
    if draft.is_fortran or draft.chance(0.4):
        comparison, end = f"{comparison}=", end - sign
    elif step == 1 and draft.chance(0.3):
        comparison = "!="
    stride = "1" if step == 1 and (comparison == "!=" or draft.chance(0.7)) else ""
    stride = stride or draft.number(step, scalar)
    first, bound = draft.number(start, scalar), draft.number(end, scalar)
    variable, c_type = iterator(draft, scalar, scope, is_sequential)
    header = LoopHeader(variable, c_type, first, comparison, bound, stride, ascends)
    distance = f"({variable} - {first})" if ascends else f"({first} - {variable})"
    return Loop(header, count, draft.syntax.cast(f"({distance} / {stride})", INT))


def pointer_loop(draft: Draft, count: int) -> Loop:
    step, variable = draft.pick(1, 1, 2, 3), draft.name("p")
    scalar = draft.pick(INT, LONG, NARROW[0])
    # GCC 12 crashes on a combined construct whose bounds are addresses in a local array.
    array = draft.input(scalar, count * step, on_heap=True)
    ends = [array, f"({array} + {draft.number(count * step)})"]
    ascends = draft.chance(0.7)
    first, bound = ends if ascends else reversed(ends)
    comparison = "<" if ascends else ">"
    header = LoopHeader(variable, f"{scalar.c} *", first, comparison, bound, f"{step}", ascends)
    return Loop(header, count, f"(int)(({variable} - {first}) / {step if ascends else -step})")


def draw_loop(draft: Draft, count: int, scope: Scope, level: int = 0, collapsed: int = 1) -> Loop:
    """The loop at `level` of a nest, from 0. Those beyond the `collapsed` ones are sequential."""
    # GCC 12 crashes on a collapsed `simd` nest in Fortran whose steps it does not know.
    if draft.chance(0.6) or (draft.is_fortran and scope.is_simd and collapsed > 1):
        return usual_loop(draft, count, scope, level >= collapsed)
    # GCC miscounts a collapsed nest in which a pointer takes long steps.
    if not draft.is_fortran and collapsed == 1 and draft.chance(0.2):
        return pointer_loop(draft, count)
    return unusual_loop(draft, count, scope, level >= collapsed)


def triangle(draft: Draft, inner_scope: Scope | None) -> Nest:
    side = draft.pick(1, 2, 9, 31, 33, 50)
    end = draft.number(side)
    outer = draft.counter(None, end)
    row = outer.variable
    start, stop = draft.pick(("0", row), ("0", f"{row} + 1"), (row, end), (f"{row} + 1", end))
    inner = draft.counter(inner_scope, stop, start)
    return Nest([Loop(header, side, header.variable) for header in (outer, inner)], True)


def draw_nest(draft: Draft, scope: Scope, depth: int, collapsed: int) -> Nest:
    if depth == 1:
        return Nest([draw_loop(draft, draft.pick(*SINGLE_COUNTS), scope)])
    # GCC 12 collapses only rectangular nests in Fortran.
    if depth == 2 and draft.chance(0.2) and not (draft.is_fortran and collapsed == 2):
        return triangle(draft, scope if collapsed == 1 else None)
    counts = draft.random.choices(NESTED_COUNTS, k=depth)
    while math.prod(max(count, 1) for count in counts) > MOST_ITERATIONS:
        counts = draft.random.choices(NESTED_COUNTS, k=depth)
    return Nest([draw_loop(draft, count, scope, i, collapsed) for i, count in enumerate(counts)])
