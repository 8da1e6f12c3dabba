"""How C, C++ and Fortran spell what the generator writes.

An expression is a string that is safe as an operand, and a statement is a list of lines.
Arrays start at 0 in every language.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from scalars import INT, Scalar

Lines = list[str]


def indented(lines: Lines) -> Lines:
    return [f"  {line}" for line in lines]


@dataclass(frozen=True)
class LoopHeader:
    variable: str
    c_type: str  # empty if the variable is declared before the loop
    start: str
    comparison: str  # Fortran has only <= and >=
    bound: str
    step: str  # its magnitude
    ascends: bool = True


class Syntax(ABC):
    name: str
    suffix: str
    driver: str  # as lit-tests/harness/compilers.py names it
    options: str = ""
    prelude: Lines

    def has(self, scalar: Scalar) -> bool:
        return True

    @abstractmethod
    def literal(self, value: int, scalar: Scalar) -> str: ...

    @abstractmethod
    def cast(self, value: str, scalar: Scalar) -> str: ...

    @abstractmethod
    def complex(self, real: str, imaginary: str, scalar: Scalar) -> str: ...

    @abstractmethod
    def element(self, array: str, index: str | int) -> str: ...

    @abstractmethod
    def section(self, array: str, size: int) -> str:
        """The whole array, as an item of a clause."""

    @abstractmethod
    def binary(self, left: str, operator: str, right: str | int) -> str:
        """`operator` is one of C's, or `min` or `max`."""

    @abstractmethod
    def choose(self, condition: str, chosen: str, otherwise: str) -> str: ...

    @abstractmethod
    def libm(self, function: str, scalar: Scalar, *arguments: str) -> str:
        """`function` is the name of C's function for doubles."""

    @abstractmethod
    def reduction_identifier(self, operator: str) -> str: ...

    @abstractmethod
    def declare(self, name: str, scalar: Scalar, size: int = 0) -> Lines: ...

    @abstractmethod
    def allocate(self, name: str, scalar: Scalar, size: int) -> tuple[Lines, Lines]:
        """The declaration of an array on the heap, and the statement that allocates it."""

    @abstractmethod
    def assign(self, target: str, value: str | int) -> Lines: ...

    def update(self, target: str, operator: str, value: str | int) -> Lines:
        return self.assign(target, self.binary(target, operator, value))

    @abstractmethod
    def when(self, condition: str, then: Lines, otherwise: Sequence[str] = ()) -> Lines: ...

    @abstractmethod
    def next_iteration(self) -> Lines: ...

    @abstractmethod
    def loop(self, header: LoopHeader, body: Lines) -> Lines: ...

    @abstractmethod
    def while_loop(self, condition: str, body: Lines) -> Lines: ...

    @abstractmethod
    def directive(self, text: str) -> Lines: ...

    @abstractmethod
    def construct(self, name: str, clauses: Sequence[str], body: Lines) -> Lines:
        """`name` is C's. For a loop construct, `body` is the loop."""

    @abstractmethod
    def call(self, routine: str, *arguments: str) -> Lines: ...

    @abstractmethod
    def function(self, name: str, declarations: Lines, body: Lines, result: str) -> Lines:
        """A device function from the integers `a` and `b` to an integer."""

    @abstractmethod
    def device_array(self, name: str, size: int) -> Lines:
        """The definition of a `declare target` array of integers."""

    @abstractmethod
    def driver_call(self, routine: str, name: str, scalar: Scalar, size: int) -> Lines:
        """A call of `fill` or `show` in driver.c. A size of 0 stands for a scalar."""

    @abstractmethod
    def program(
        self, name: str, definitions: Lines, functions: Lines, declarations: Lines, body: Lines
    ) -> Lines: ...


def is_loop_construct(name: str) -> bool:
    return name.split()[-1] in ("for", "simd", "loop", "distribute", "taskloop")


def parts_of(scalar: Scalar, size: int) -> int:
    return max(size, 1) * (2 if scalar.kind == "complex" else 1)


class C(Syntax):
    name, suffix, driver = "C", ".c", "gcc"
    prelude = [
        *(f"#include <{header}.h>" for header in ("math", "omp", "stdbool", "stdlib", "string")),
        '#include "driver.h"',
    ]
    linkage = ""

    def literal(self, value: int, scalar: Scalar) -> str:
        if scalar.kind in ("real", "complex"):
            text = f"{value}.0" + "f" * (scalar.bits == 32)
        else:
            is_unsigned = scalar.kind == "unsigned" and scalar.bits >= 32
            text = f"{value}" + "u" * is_unsigned + "l" * (scalar.bits == 64)
        return f"({text})" if value < 0 else text

    def cast(self, value: str, scalar: Scalar) -> str:
        return f"({scalar.c}){value}"

    def complex(self, real: str, imaginary: str, scalar: Scalar) -> str:
        return f"({real} + {imaginary} * {self.literal(1, scalar)}i)"

    def element(self, array: str, index: str | int) -> str:
        return f"{array}[{index}]"

    def section(self, array: str, size: int) -> str:
        return f"{array}[0:{size}]"

    def binary(self, left: str, operator: str, right: str | int) -> str:
        if operator in ("min", "max"):
            return self.choose(
                f"{left} {'<' if operator == 'min' else '>'} {right}", left, f"{right}"
            )
        return f"({left} {operator} {right})"

    def choose(self, condition: str, chosen: str, otherwise: str) -> str:
        return f"({condition} ? {chosen} : {otherwise})"

    def libm(self, function: str, scalar: Scalar, *arguments: str) -> str:
        return f"{function}{'f' * (scalar.bits == 32)}({', '.join(arguments)})"

    def reduction_identifier(self, operator: str) -> str:
        return operator

    def declare(self, name: str, scalar: Scalar, size: int = 0) -> Lines:
        return [f"{scalar.c} {name}[{size}];" if size else f"{scalar.c} {name};"]

    def allocate(self, name: str, scalar: Scalar, size: int) -> tuple[Lines, Lines]:
        block = f"({scalar.c} *)malloc({size} * sizeof *{name})"
        return [f"{scalar.c} *{name};"], self.assign(name, block)

    def assign(self, target: str, value: str | int) -> Lines:
        return [f"{target} = {value};"]

    def update(self, target: str, operator: str, value: str | int) -> Lines:
        if operator in ("min", "max", "&&", "||"):
            return super().update(target, operator, value)
        return [f"{target} {operator}= {value};"]

    def when(self, condition: str, then: Lines, otherwise: Sequence[str] = ()) -> Lines:
        rest = ["} else {", *indented(list(otherwise))] if otherwise else []
        return [f"if ({condition}) {{", *indented(then), *rest, "}"]

    def next_iteration(self) -> Lines:
        return ["continue;"]

    def loop(self, header: LoopHeader, body: Lines) -> Lines:
        variable, sign = header.variable, "+" if header.ascends else "-"
        start = f"{header.c_type} {variable} = {header.start}".lstrip()
        step = sign * 2 if header.step == "1" else f" {sign}= {header.step}"
        test = f"{variable} {header.comparison} {header.bound}"
        return [f"for ({start}; {test}; {variable}{step}) {{", *indented(body), "}"]

    def while_loop(self, condition: str, body: Lines) -> Lines:
        return [f"while ({condition}) {{", *indented(body), "}"]

    def directive(self, text: str) -> Lines:
        return [f"#pragma omp {text}"]

    def construct(self, name: str, clauses: Sequence[str], body: Lines) -> Lines:
        block = body if is_loop_construct(name) else ["{", *indented(body), "}"]
        return self.directive(" ".join([name, *clauses])) + block

    def call(self, routine: str, *arguments: str) -> Lines:
        return [f"{routine}({', '.join(arguments)});"]

    def on_device(self, definition: Lines) -> Lines:
        return self.directive("declare target") + definition + self.directive("end declare target")

    def function(self, name: str, declarations: Lines, body: Lines, result: str) -> Lines:
        head = f"__attribute__((noinline)) int {name}(int a, int b) {{"
        return self.on_device([head, *indented([*declarations, *body, f"return {result};"]), "}"])

    def device_array(self, name: str, size: int) -> Lines:
        return self.on_device(self.declare(name, INT, size))

    def driver_call(self, routine: str, name: str, scalar: Scalar, size: int) -> Lines:
        data = name if size else f"&{name}"
        return self.call(
            routine, f'"{name}"', f'"{scalar.storage}"', f"{parts_of(scalar, size)}", data
        )

    def program(
        self, name: str, definitions: Lines, functions: Lines, declarations: Lines, body: Lines
    ) -> Lines:
        head = f"{self.linkage}void {name}(void) {{"
        return [*definitions, *functions, head, *indented(declarations + body), "}"]


class Cxx(C):
    name, suffix, driver = "C++", ".cpp", "g++"
    # C++'s <math.h> takes longer to read than ten programs do to compile.
    options = "-D_GLIBCXX_INCLUDE_NEXT_C_HEADERS"
    linkage = 'extern "C" '


class Fortran(Syntax):
    name, suffix, driver = "Fortran", ".f90", "gfortran"
    options = "-ffree-line-length-none"
    prelude = ["include 'driver.f90'"]
    INTRINSICS = {"%": "mod", "&": "iand", "|": "ior", "^": "ieor", "<<": "ishft"}
    INTRINSICS |= {"min": "min", "max": "max"}
    OPERATORS = {"&&": ".and.", "||": ".or.", "!=": "/="}
    LIBM = {"fabs": "abs", "fmin": "min", "fmax": "max", "fmod": "mod", "round": "anint"}
    LIBM |= {"trunc": "aint", "copysign": "sign"}

    def has(self, scalar: Scalar) -> bool:
        return bool(scalar.fortran)

    def literal(self, value: int, scalar: Scalar) -> str:
        if scalar.kind == "logical":
            return ".true." if value else ".false."
        text = f"{value}" + ".0" * (not scalar.is_integer) + "_8" * (scalar.bits == 64)
        return f"({text})" if value < 0 else text

    def cast(self, value: str, scalar: Scalar) -> str:
        return f"{'int' if scalar.is_integer else 'real'}({value}, {scalar.bits // 8})"

    def complex(self, real: str, imaginary: str, scalar: Scalar) -> str:
        return f"cmplx({real}, {imaginary}, {scalar.bits // 8})"

    def element(self, array: str, index: str | int) -> str:
        return f"{array}({index})"

    def section(self, array: str, size: int) -> str:
        return array

    def binary(self, left: str, operator: str, right: str | int) -> str:
        if operator in self.INTRINSICS:
            return f"{self.INTRINSICS[operator]}({left}, {right})"
        return f"({left} {self.OPERATORS.get(operator, operator)} {right})"

    def choose(self, condition: str, chosen: str, otherwise: str) -> str:
        return f"merge({chosen}, {otherwise}, {condition})"

    def libm(self, function: str, scalar: Scalar, *arguments: str) -> str:
        if function == "pow":
            return f"({' ** '.join(arguments)})"
        return f"{self.LIBM.get(function, function)}({', '.join(arguments)})"

    def reduction_identifier(self, operator: str) -> str:
        return (self.INTRINSICS | self.OPERATORS).get(operator, operator)

    def declare(self, name: str, scalar: Scalar, size: int = 0) -> Lines:
        return [f"{scalar.fortran} :: {name}" + f"(0:{size - 1})" * bool(size)]

    def allocate(self, name: str, scalar: Scalar, size: int) -> tuple[Lines, Lines]:
        return [f"{scalar.fortran}, allocatable :: {name}(:)"], [f"allocate({name}(0:{size - 1}))"]

    def assign(self, target: str, value: str | int) -> Lines:
        return [f"{target} = {value}"]

    def update(self, target: str, operator: str, value: str | int) -> Lines:
        # `atomic` takes no parentheses around the whole expression.
        if operator in self.INTRINSICS:
            return super().update(target, operator, value)
        return self.assign(target, f"{target} {self.OPERATORS.get(operator, operator)} {value}")

    def when(self, condition: str, then: Lines, otherwise: Sequence[str] = ()) -> Lines:
        rest = ["else", *indented(list(otherwise))] if otherwise else []
        return [f"if ({condition}) then", *indented(then), *rest, "end if"]

    def next_iteration(self) -> Lines:
        return ["cycle"]

    def loop(self, header: LoopHeader, body: Lines) -> Lines:
        step = header.step if header.ascends else f"-{header.step}"
        head = f"do {header.variable} = {header.start}, {header.bound}" + f", {step}" * (
            step != "1"
        )
        return [head, *indented(body), "end do"]

    def while_loop(self, condition: str, body: Lines) -> Lines:
        return [f"do while ({condition})", *indented(body), "end do"]

    def directive(self, text: str) -> Lines:
        return ["!$omp " + re.sub(r"\bfor\b", "do", text)]

    def construct(self, name: str, clauses: Sequence[str], body: Lines) -> Lines:
        at_end = [clause for clause in clauses if re.match(r"nowait|copyprivate|\(", clause)]
        at_start = [clause for clause in clauses if clause not in at_end or clause[0] == "("]
        start = self.directive(" ".join([name, *at_start]))
        end = self.directive(" ".join(["end", name.replace("atomic capture", "atomic"), *at_end]))
        return start + (body if is_loop_construct(name) else indented(body)) + end

    def call(self, routine: str, *arguments: str) -> Lines:
        return [f"call {routine}({', '.join(arguments)})"]

    def function(self, name: str, declarations: Lines, body: Lines, result: str) -> Lines:
        head = [*self.directive("declare target"), "integer(4), intent(in) :: a, b"]
        inside = [*head, "integer(4) :: answer", *declarations, *body, f"answer = {result}"]
        return [
            f"recursive function {name}(a, b) result(answer)",
            *indented(inside),
            "end function",
        ]

    def device_array(self, name: str, size: int) -> Lines:
        return self.declare(name, INT, size) + self.directive(f"declare target({name})")

    def driver_call(self, routine: str, name: str, scalar: Scalar, size: int) -> Lines:
        texts = [f"'{text}' // c_null_char" for text in (name, scalar.storage)]
        return self.call(
            routine, *texts, f"{parts_of(scalar, size)}", name if size else f"[{name}]"
        )

    def program(
        self, name: str, definitions: Lines, functions: Lines, declarations: Lines, body: Lines
    ) -> Lines:
        main = [f"subroutine {name}() bind(c)", *indented(declarations + body), "end subroutine"]
        head = indented(["use driver", "implicit none", *definitions])
        return [
            f"module {name}_module",
            *head,
            "contains",
            *indented(functions + main),
            "end module",
        ]
