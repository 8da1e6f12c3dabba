"""IEEE 754 arithmetic done with integers, so that expected values owe nothing to the host's
floating-point unit, on which the software device computes."""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction

from harness.trial import Loose


@dataclass(frozen=True)
class Format:
    width: int
    precision: int  # counting the hidden bit

    @functools.cached_property
    def sign(self) -> int:
        return 1 << self.width - 1

    @functools.cached_property
    def smallest_normal(self) -> int:
        return 1 << self.precision - 1

    @functools.cached_property
    def infinity(self) -> int:
        return self.sign - self.smallest_normal

    @functools.cached_property
    def quiet(self) -> int:
        return self.smallest_normal >> 1

    @functools.cached_property
    def bias(self) -> int:
        return (1 << self.width - self.precision - 1) - 1

    @functools.cached_property
    def nan(self) -> Loose:
        """Any quiet NaN."""
        pattern = self.infinity | self.quiet
        return Loose(pattern, lambda bits: bits & pattern == pattern)

    def signed(self, bits: int, negative: bool) -> int:
        return bits | self.sign if negative else bits

    def round(self, value: Fraction | int, negative_zero: bool = False, down: bool = False) -> int:
        """To the nearest, ties to even, or else `down` in magnitude."""
        if value == 0:
            return self.signed(0, negative_zero)
        top, bottom = abs(value.numerator), value.denominator
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        exponent = max(exponent, 1 - self.bias)
        shift = self.precision - 1 - exponent
        bottom <<= max(-shift, 0)
        units, rest = divmod(top << max(shift, 0), bottom)
        units += not down and (2 * rest + (units & 1) > bottom)
        bits = (exponent + self.bias - 1) * self.smallest_normal + units
        return self.signed(min(bits, self.infinity), value < 0)

    def of(self, value: float | Fraction) -> int:
        """The bits of a constant in a table."""
        if isinstance(value, float) and math.isinf(value):
            return self.signed(self.infinity, value < 0)
        return self.round(Fraction(value), isinstance(value, float) and math.copysign(1, value) < 0)

    def near(self, bits: int, units: int) -> int:
        """Any number within so many units in the last place. Zeros and infinities are exact."""
        if bits & ~self.sign in (0, self.infinity) or isinstance(bits, Loose):
            return bits
        return Loose(bits, lambda actual: abs(actual - bits) <= units)


F32 = Format(32, 24)
F64 = Format(64, 53)


def power(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


class Real:
    """An operand. `value` means nothing for an infinity or a NaN."""

    def __init__(self, kind: Format, bits: int):
        self.kind, self.bits = kind, bits
        self.negative = bits >= kind.sign
        self.magnitude = bits & ~kind.sign
        self.exponent_field, fraction = divmod(self.magnitude, kind.smallest_normal)
        self.is_zero = self.magnitude == 0
        self.is_subnormal = 0 < self.magnitude < kind.smallest_normal
        self.is_infinite = self.magnitude == kind.infinity
        self.is_nan = self.magnitude > kind.infinity
        self.is_signalling = self.is_nan and not bits & kind.quiet
        self.is_finite = self.magnitude < kind.infinity
        units = fraction + (kind.smallest_normal if self.exponent_field else 0)
        scale = max(self.exponent_field, 1) - kind.bias - kind.precision + 1
        self.value = (-units if self.negative else units) * power(scale)
        # Orders numbers as their values do, with the two zeros equal.
        self.rank = -self.magnitude if self.negative else self.magnitude

    def __neg__(self) -> "Real":
        return real(self.kind, self.bits ^ self.kind.sign)

    def flushed(self) -> "Real":
        return real(self.kind, self.bits & self.kind.sign) if self.is_subnormal else self


@functools.cache
def real(kind: Format, bits: int) -> Real:
    return Real(kind, bits)


def fused(a: Real, b: Real, c: Real, scale: int = 0) -> int:
    """(a * b + c) * 2 ** scale, rounded once."""
    kind, negative = a.kind, a.negative != b.negative
    if a.is_nan or b.is_nan or c.is_nan:
        return kind.nan
    if a.is_infinite or b.is_infinite:
        if a.is_zero or b.is_zero or (c.is_infinite and c.negative != negative):
            return kind.nan
        return kind.signed(kind.infinity, negative)
    if c.is_infinite:
        return c.bits
    exact = a.value * b.value + c.value
    return kind.round(exact * power(scale) if scale else exact, negative and c.negative)


def add(a: Real, b: Real) -> int:
    return fused(a, real(a.kind, a.kind.bias * a.kind.smallest_normal), b)


def multiply(a: Real, b: Real) -> int:
    return fused(a, b, real(a.kind, a.kind.sign))


def divide(a: Real, b: Real) -> int:
    kind, negative = a.kind, a.negative != b.negative
    if a.is_nan or b.is_nan or (a.is_zero and b.is_zero) or (a.is_infinite and b.is_infinite):
        return kind.nan
    if a.is_infinite or b.is_zero:
        return kind.signed(kind.infinity, negative)
    return kind.round(0 if b.is_infinite else a.value / b.value, negative)


def root(value: Fraction) -> Fraction:
    """The square root to some 100 bits, and exact where it can be."""
    guard = 1 << 100
    product = value.numerator * value.denominator * guard * guard
    return Fraction(math.isqrt(product), value.denominator * guard)
