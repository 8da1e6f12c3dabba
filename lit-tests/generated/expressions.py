"""Draws expressions whose values are integers of magnitude below 1,000, whatever their type."""

from dataclasses import dataclass

from draft import PADDING, Draft, Scope
from scalars import DOUBLE, INT, Scalar


@dataclass(frozen=True)
class Iteration:
    """Where a statement stands: in one iteration of a nest."""

    draft: Draft
    scope: Scope
    position: str  # an `int` below `size` that no other iteration has
    size: int

    def modulo(self, divisor: int) -> str:
        return self.draft.syntax.binary(self.position, "%", divisor)

    def own_element(self, scalar: Scalar) -> str:
        """This iteration's element of a new output."""
        return self.draft.syntax.element(self.draft.output(scalar, self.size), self.position)

    def is_at(self, position: int) -> str:
        return f"({self.position} == {self.draft.number(position)})"

    def some_position(self) -> int:
        last = max(self.size - 1, 0)
        return self.draft.pick(0, last, self.draft.random.randint(0, last))


def load(at: Iteration, scalar: Scalar) -> str:
    """An input's element: the iteration's own, its mirror image, or a scattered one."""
    draft, size = at.draft, max(at.size, 1)
    scattered = draft.syntax.binary(f"{at.position} * 37", "%", size)
    index = draft.pick(*[at.position] * 4, f"{size - 1} - {at.position}", scattered)
    return draft.syntax.element(draft.input(scalar, at.size), index)


def operand(at: Iteration, scalar: Scalar) -> str:
    """At most 9 in magnitude."""
    draft = at.draft
    if draft.chance(0.7):
        return load(at, scalar)
    return draft.syntax.cast(at.modulo(draft.pick(3, 7, 10)), scalar)


def stencil(at: Iteration, scalar: Scalar) -> str:
    array, element = at.draft.input(scalar, at.size), at.draft.syntax.element
    left, middle, right = (element(array, f"{at.position} + {i}") for i in range(PADDING))
    return f"({left} - 2 * {middle} + {right})"


def libm_call(at: Iteration, scalar: Scalar) -> str:
    """Calls whose results are exact, or are rounded far above the libraries' errors."""
    syntax, x = at.draft.syntax, load(at, scalar)

    def call(function: str, *arguments: str | int) -> str:
        texts = (syntax.literal(a, scalar) if isinstance(a, int) else a for a in arguments)
        return syntax.libm(function, scalar, *texts)

    calls = [call("sqrt", f"{x} * {x}"), call("fabs", x), call("fmin", x, 2), call("fmax", x, -3)]
    calls += [call("trunc", f"{x} / 4"), call("fmod", x, 4), call("copysign", 5, x)]
    if scalar == DOUBLE:
        inexact = [
            call("sin", x),
            call("cos", x),
            call("exp", f"{x} / 8"),
            call("log", f"{x} + 10"),
        ]
        calls += [call("round", f"100 * {value}") for value in inexact]
        calls.append(call("round", call("pow", 2, call("fabs", x))))
    return at.draft.pick(*calls)


def value(at: Iteration, scalar: Scalar = INT) -> str:
    """Each expression keeps to one type, since a negative real has no unsigned value."""
    draft, syntax = at.draft, at.draft.syntax
    weights = {"operand": 3, "triad": 3, "product": 2, "stencil": 1, "choice": 1}
    match draft.weighted(weights | {"libm": 2 * (scalar.kind == "real")}):
        case "operand":
            return operand(at, scalar)
        case "triad":
            factor = draft.number(draft.pick(2, 3, 5), scalar)
            return f"({load(at, scalar)} + {factor} * {operand(at, scalar)})"
        case "product":
            return f"({load(at, scalar)} * {operand(at, scalar)})"
        case "stencil":
            return stencil(at, scalar)
        case "choice":
            return syntax.choose(condition(at), operand(at, scalar), syntax.literal(11, scalar))
        case _:
            return libm_call(at, scalar)


def condition(at: Iteration) -> str:
    """True for some neighbouring iterations and false for others, or the same for all."""
    draft = at.draft
    match draft.pick("data", "data", "position", "uniform"):
        case "data":
            return f"({load(at, INT)} > {draft.pick(0, 0, 8, -9)})"
        case "position":
            return f"({at.modulo(draft.pick(2, 3, 32, 33))} == 1)"
        case _:
            return f"({draft.argument(draft.pick(0, 1, 1))} > 0)"
