"""The scalar types of the generated programs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    kind: str  # signed, unsigned, real, complex or logical
    bits: int  # of one part, for a complex number
    c: str
    fortran: str = ""  # empty if the Fortran programs do without it

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def highest(self) -> int:
        return (1 << (self.bits - (self.kind == "signed"))) - 1

    @property
    def lowest(self) -> int:
        """One above a signed type's least value, for which neither language has a literal."""
        return -self.highest if self.kind == "signed" else 0

    @property
    def storage(self) -> str:
        """The type's name in driver.c."""
        kind = {"complex": "real", "logical": "unsigned"}.get(self.kind, self.kind)
        return f"{kind}{self.bits}"


INT = Scalar("signed", 32, "int", "integer(4)")
LONG = Scalar("signed", 64, "long", "integer(8)")
UNSIGNED = Scalar("unsigned", 32, "unsigned")
UNSIGNED_LONG = Scalar("unsigned", 64, "unsigned long")
FLOAT = Scalar("real", 32, "float", "real(4)")
DOUBLE = Scalar("real", 64, "double", "real(8)")
LOGICAL = Scalar("logical", 8, "bool", "logical(1)")
# Their sums wrap around, which Fortran forbids.
NARROW = [
    Scalar("signed", 8, "signed char"),
    Scalar("unsigned", 8, "unsigned char"),
    Scalar("signed", 16, "short"),
    Scalar("unsigned", 16, "unsigned short"),
]
COMPLEX = [
    Scalar("complex", 32, "_Complex float", "complex(4)"),
    Scalar("complex", 64, "_Complex double", "complex(8)"),
]

# A type that is listed twice is drawn twice as often.
INTEGERS = [INT, INT, LONG, UNSIGNED, UNSIGNED_LONG] * 2 + NARROW
NUMBERS = INTEGERS + [DOUBLE] * 8 + [FLOAT] * 4
