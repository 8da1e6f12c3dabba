"""A program while it is drawn: its variables, and what the host does around its regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from scalars import INT, LONG, Scalar
from syntax import Fortran, Lines, LoopHeader, Syntax

Choice = TypeVar("Choice")

# Elements after an array's last. Stencils read them, and a loop that runs too far changes them.
PADDING = 3
# The most times that a loop runs. It bounds every sum, so that a float holds it exactly.
MOST_REPEATS = 3


@dataclass
class Scope:
    """What the body of one loop needs from its directives, or declares for itself."""

    is_simd: bool = False
    declarations: Lines = field(default_factory=list)
    private: list[str] = field(default_factory=list)
    reductions: list[str] = field(default_factory=list)  # whole clauses
    clauses: list[str] = field(default_factory=list)  # the other data-sharing clauses

    @property
    def private_clauses(self) -> list[str]:
        return [f"private({', '.join(self.private)})"] if self.private else []


class Draft:
    def __init__(self, seed: int, syntax: Syntax, is_plain: bool):
        self.random = Random(seed)
        self.syntax = syntax
        # A plain program has no clause on threads or schedules, no `simd` and no synchronization.
        self.is_plain = is_plain
        self.prefix = f"seed{seed}_"
        self.definitions: Lines = []
        self.functions: Lines = []
        self.declarations: Lines = []
        self.before: Lines = []
        self.after: Lines = []
        self.launches = 0
        self._shown: Lines = []
        self._names = 0
        self._map_clauses: dict[str, str] = {}
        self._used: list[str] = []

    @property
    def is_fortran(self) -> bool:
        return isinstance(self.syntax, Fortran)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: Choice) -> Choice:
        return self.random.choice(choices)

    def weighted(self, weights: Mapping[Choice, float]) -> Choice:
        return self.random.choices(list(weights), list(weights.values()))[0]

    def scalar(self, choices: Sequence[Scalar]) -> Scalar:
        return self.pick(*filter(self.syntax.has, choices))

    def name(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def global_name(self, stem: str) -> str:
        return self.prefix + self.name(stem)

    def variable(self, stem: str, scalar: Scalar, size: int = 0) -> str:
        """Declares a variable in the program's function, with no value and no map clause."""
        name = self.name(stem)
        self.declarations += self.syntax.declare(name, scalar, size)
        return name

    def local(self, scope: Scope, stem: str, scalar: Scalar = INT, size: int = 0) -> str:
        """A variable of one iteration: declared in the loop's body, or named in `private`."""
        # On NVIDIA's GPUs, GCC gives all lanes one copy of an array that a `simd` loop declares.
        if self.is_fortran or (size and scope.is_simd) or self.chance(0.2):
            scope.private.append(self.variable(stem, scalar, size))
            return scope.private[-1]
        name = self.name(stem)
        scope.declarations += self.syntax.declare(name, scalar, size)
        return name

    def argument(self, value: int, scalar: Scalar = INT) -> str:
        """A variable whose value the compiler does not know."""
        name = self.variable("n", scalar)
        wrapped = value - (1 << 64) if value > LONG.highest else value
        self.before += self.syntax.assign(name, f"opaque({self.syntax.literal(wrapped, LONG)})")
        if self.chance(0.1):
            self._map(name, f"map(to: {name})")
        return name

    def number(self, value: int, scalar: Scalar = INT) -> str:
        """A constant or an argument."""
        if self.chance(0.6):
            return self.argument(value, scalar)
        return self.syntax.literal(value, scalar)

    def input(self, scalar: Scalar, size: int, on_heap: bool = False) -> str:
        """An array of integers from -9 to 9 that regions only read."""
        return self._array("x", scalar, size + PADDING, "to", on_heap)

    def output(self, scalar: Scalar, size: int) -> str:
        """An array that starts as an input does, and is compared at the end."""
        name = self._array("y", scalar, size + PADDING, "tofrom", False)
        self.show(name, scalar, size + PADDING)
        return name

    def result(self, scalar: Scalar, initial: int, is_shown: bool = True) -> str:
        """A mapped scalar that is compared at the end."""
        name = self.variable("s", scalar)
        self.before += self.syntax.assign(name, self.syntax.literal(initial, scalar))
        self._map(name, f"map(tofrom: {name})")
        if is_shown:
            self.show(name, scalar)
        return name

    def show(self, name: str, scalar: Scalar, size: int = 0) -> None:
        self._shown += self.syntax.driver_call("show", name, scalar, size)

    def fill(self, name: str, scalar: Scalar, size: int) -> None:
        self.before += self.syntax.driver_call("fill", name, scalar, size)

    def use(self, name: str) -> str:
        """Maps in the next region, too, a variable that an earlier one has mapped."""
        self._used.append(name)
        return name

    def launch(self) -> list[str]:
        """Counts a region, and returns map clauses for what was used since the last one."""
        self.launches += 1
        used, self._used = dict.fromkeys(self._used), []
        return [self._map_clauses[name] for name in used]

    def array_maps(self) -> list[str]:
        """The map clauses of all the inputs and outputs."""
        return [clause for name, clause in self._map_clauses.items() if name[0] in "xy"]

    def counter(self, scope: Scope | None, end: str | int, start: str = "0") -> LoopHeader:
        """A loop up to `end`, exclusive. `scope` is where a sequential one is nested."""
        if not self.is_fortran:
            return LoopHeader(self.name("j"), "int", start, "<", f"{end}", "1")
        variable = self.local(scope, "j") if scope else self.variable("j", INT)
        return LoopHeader(variable, "", start, "<=", f"{end} - 1", "1")

    def source(self, regions: Lines) -> Lines:
        body = self.before + regions + self.after + self._shown
        name = f"{self.prefix}main"
        return self.syntax.program(name, self.definitions, self.functions, self.declarations, body)

    def _array(self, stem: str, scalar: Scalar, size: int, map_type: str, on_heap: bool) -> str:
        if not on_heap and self.chance(0.4):
            name = self.variable(stem, scalar, size)
        else:
            name = self.name(stem)
            declaration, allocation = self.syntax.allocate(name, scalar, size)
            self.declarations += declaration
            self.before += allocation
        self.fill(name, scalar, size)
        self._map(name, f"map({map_type}: {self.syntax.section(name, size)})")
        return name

    def _map(self, name: str, clause: str) -> None:
        self._map_clauses[name] = clause
        self.use(name)
