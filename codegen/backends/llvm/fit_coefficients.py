#!/usr/bin/env python3
"""Writes coefficients.h, the tables behind the generated math functions.

    python3 codegen/backends/llvm/fit_coefficients.py > codegen/backends/llvm/coefficients.h

Each fit minimises the largest relative error of the function that it serves, by Lawson's
reweighted least squares in decimal arithmetic. Coefficients are rounded to the target type one at a
time, lowest power first, and the rest are fitted again to make up for it.
"""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, getcontext, localcontext
from functools import cache

getcontext().prec = 90
ONE = Decimal(1)
LN2 = Decimal(2).ln()
SAMPLES = 120
LAWSON_STEPS = 12

Function = Callable[[Decimal], Decimal]


def series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """Sums terms, the k-th being ratio(k) times the one before, until they vanish."""
    total, term, k = first, first, 1
    while total + (term := term * ratio(k)) != total:
        total, k = total + term, k + 1
    return total


def atan(x: Decimal) -> Decimal:
    y = x * x / (1 + x * x)
    return series(x / (1 + x * x), lambda k: y * 2 * k / (2 * k + 1))


def sin(x: Decimal) -> Decimal:
    return series(x, lambda k: -x * x / (2 * k * (2 * k + 1)))


def cos(x: Decimal) -> Decimal:
    return series(ONE, lambda k: -x * x / (2 * k * (2 * k - 1)))


def atanh(x: Decimal) -> Decimal:
    return ((1 + x) / (1 - x)).ln() / 2


with localcontext(prec=450):
    PI = 4 * atan(ONE)
    ROOT_PI = PI.sqrt()


def erf(x: Decimal) -> Decimal:
    return series(2 * x / ROOT_PI, lambda k: 2 * x * x / (2 * k + 1)) / (x * x).exp()


@cache
def scaled_erfc(x: Decimal) -> Decimal:
    """erfc(x) * exp(x * x)."""
    with localcontext(prec=400):
        return (1 - erf(x)) * (x * x).exp()


def round_to(bits: int, x: Decimal) -> Decimal:
    wide = float(x)
    return Decimal(wide if bits == 64 else struct.unpack("f", struct.pack("f", wide))[0])


@dataclass(frozen=True)
class Fit:
    """P(x) / Q(x) for `function` on [low, high]. Q(0) is 1."""

    name: str
    comment: str
    function: Function
    # The relative error in the final result that a unit error in the function causes.
    weight: Function
    low: Decimal
    high: Decimal
    numerator_terms: int
    denominator_terms: int = 1
    is_one_at_zero: bool = False


def least_squares(rows: list[list[Decimal]], weights: list[Decimal]) -> list[Decimal]:
    """Each row ends with its right-hand side."""
    columns = list(zip(*rows, strict=True))
    weighted = [[v * w for v, w in zip(c, weights, strict=True)] for c in columns[:-1]]
    system = [[sum(map(Decimal.__mul__, a, b), Decimal(0)) for b in columns] for a in weighted]
    for i in range(len(system)):
        pivot = [v / system[i][i] for v in system[i]]
        system = [[v - row[i] * p for v, p in zip(row, pivot, strict=True)] for row in system]
        system[i] = pivot
    return [row[-1] for row in system]


def horner(coefficients: list[Decimal], x: Decimal) -> Decimal:
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


class Solver:
    """The unknowns are P's coefficients, then Q's."""

    def __init__(self, fit: Fit) -> None:
        self.split = fit.numerator_terms
        self.size = self.split + fit.denominator_terms
        nodes = [(1 - math.cos(math.pi * (i + 0.5) / SAMPLES)) / 2 for i in range(SAMPLES)]
        self.xs = [fit.low + (fit.high - fit.low) * Decimal(node) for node in nodes]
        self.ys = [fit.function(x) for x in self.xs]
        self.weights = [abs(fit.weight(x)) for x in self.xs]
        self.emphasis = [ONE] * SAMPLES
        self.divisors = [ONE] * SAMPLES
        self.fixed = {self.split: ONE} | ({0: ONE} if fit.is_one_at_zero else {})
        # P(x) - y Q(x) is linear in the unknowns.
        self.rows = [
            [x**k for k in range(self.split)] + [-y * x**k for k in range(fit.denominator_terms)]
            for x, y in zip(self.xs, self.ys, strict=True)
        ]

    def errors(self, unknowns: list[Decimal]) -> list[Decimal]:
        p, q = unknowns[: self.split], unknowns[self.split :]
        samples = zip(self.xs, self.ys, self.weights, strict=True)
        return [abs(horner(p, x) / horner(q, x) - y) * w for x, y, w in samples]

    def step(self) -> list[Decimal]:
        free = [i for i in range(self.size) if i not in self.fixed]
        rows = [
            [row[i] for i in free] + [-sum((row[i] * v for i, v in self.fixed.items()), Decimal(0))]
            for row in self.rows
        ]
        scales = zip(self.emphasis, self.weights, self.divisors, strict=True)
        solution = least_squares(rows, [e * (w / d) ** 2 for e, w, d in scales])
        values = self.fixed | dict(zip(free, solution, strict=True))
        unknowns = [values[i] for i in range(self.size)]
        self.divisors = [horner(unknowns[self.split :], x) for x in self.xs]
        return unknowns

    def solve(self, bits: int) -> list[Decimal]:
        for _ in range(4):
            self.step()
        for _ in range(LAWSON_STEPS):
            errors = self.errors(self.step())
            worst = max(errors)
            self.emphasis = [e * d / worst for e, d in zip(self.emphasis, errors, strict=True)]
        for i in sorted(range(self.size), key=lambda i: i if i < self.split else i - self.split):
            if i not in self.fixed:
                self.fixed[i] = round_to(bits, self.step()[i])
        return [self.fixed[i] for i in range(self.size)]


def of_root(function: Function) -> Function:
    """The function as one of its argument's square."""
    return lambda square: function(square.sqrt())


def exponential_fits(single: bool) -> Iterator[Fit]:
    half = LN2 * Decimal("0.5005")
    yield Fit(
        "Exp",
        "exp(r) = P(r), from -ln(2)/2 to ln(2).",
        Decimal.exp,
        lambda r: (-r).exp(),
        -half,
        LN2,
        7 if single else 13,
        is_one_at_zero=True,
    )
    yield Fit(
        "Expm1",
        "expm1(r) = r + r^2 P(r), within ln(2)/2 of zero.",
        lambda r: (r.exp() - 1 - r) / (r * r),
        lambda r: r * r / (r.exp() - 1),
        -half,
        half,
        5 if single else 10,
    )
    yield Fit(
        "Log1p",
        "log(1 + t) = t + t^2 P(t), up to one.",
        lambda t: ((1 + t).ln() - t) / (t * t),
        lambda t: t * t / (1 + t).ln(),
        Decimal(0),
        ONE,
        9 if single else 21,
    )
    limit = Decimal("0.1716") ** 2
    yield Fit(
        "Log",
        "2 atanh(s) = 2s + s^3 P(s^2), up to 3 - sqrt(8).",
        of_root(lambda s: 2 * (atanh(s) - s) / s**3),
        lambda square: square / 2,
        Decimal(0),
        limit,
        3 if single else 7,
    )
    yield Fit(
        "PreciseLog",
        "2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2), likewise.",
        of_root(lambda s: 2 * (atanh(s) - s - s**3 / 3) / s**5),
        lambda square: square * square / 2,
        Decimal(0),
        limit,
        3 if single else 7,
    )


def error_function_fits(single: bool) -> Iterator[Fit]:
    slope = round_to(32 if single else 64, ROOT_PI)
    yield Fit(
        "Erfc",
        "erfc(z) = exp(-z^2) / (1 + z (sqrt(pi) + P(z) / Q(z))), until it underflows.",
        lambda z: (1 / scaled_erfc(z) - 1) / z - slope,
        lambda z: z * scaled_erfc(z),
        Decimal(0),
        Decimal("9.2" if single else "26.6"),
        4 if single else 10,
        5 if single else 10,
    )
    yield Fit(
        "Erf",
        f"erf(z) = -expm1(-z - z P(z){'' if single else ' / Q(z)'}), until it rounds to one.",
        lambda z: -(1 - erf(z)).ln() / z - 1,
        lambda z: z * (1 - erf(z)) / erf(z),
        Decimal(0),
        Decimal(4 if single else 6),
        8 if single else 9,
        1 if single else 8,
    )


def trigonometric_fits(single: bool) -> Iterator[Fit]:
    limit = (PI / 4 * Decimal("1.01" if single else "1.0001")) ** 2
    yield Fit(
        "Sin",
        "sin(r) = r + r^3 P(r^2), up to pi/4.",
        of_root(lambda r: (sin(r) - r) / r**3),
        of_root(lambda r: r**3 / sin(r)),
        Decimal(0),
        limit,
        3 if single else 6,
    )
    yield Fit(
        "Cos",
        "cos(r) = P(r^2), up to pi/4.",
        of_root(cos),
        of_root(lambda r: 1 / cos(r)),
        Decimal(0),
        limit,
        5 if single else 8,
        is_one_at_zero=True,
    )
    yield Fit(
        "Atan",
        "atan(t) = t + t^3 P(t^2), up to one.",
        of_root(lambda t: (atan(t) - t) / t**3),
        of_root(lambda t: t**3 / atan(t)),
        Decimal(0),
        ONE,
        8 if single else 20,
    )


def split(value: Decimal, digits: list[int]) -> list[Decimal]:
    """Parts that sum to about `value`, with that many significant bits each."""
    parts = []
    for count in digits:
        unit = Decimal(2) ** (math.frexp(value)[1] - count)
        parts.append((value / unit).to_integral_value() * unit)
        value -= parts[-1]
    return parts


def print_table(name: str, values: list[Decimal]) -> None:
    literals = ", ".join(repr(float(value)) for value in values)
    print(f"inline constexpr double k{name}[] = {{{literals}}};")


def print_tables(bits: int) -> None:
    single = bits == 32
    digits = 24 if single else 53
    print(f"\nnamespace f{bits} {{")
    for fit in (*exponential_fits(single), *error_function_fits(single), *trigonometric_fits(single)):
        solver = Solver(fit)
        unknowns = solver.solve(bits)
        print(f"\n// {fit.comment} Error {max(solver.errors(unknowns)):.1e}.")
        print_table(fit.name, unknowns[: solver.split])
        if fit.denominator_terms > 1:
            print_table(fit.name + "Divisor", unknowns[solver.split :])
    print("\n// Sums. The short parts have exact products with the integers that multiply them.")
    print_table("Ln2", split(LN2, [15 if single else 41, digits]))
    print_table("TwoThirds", split(ONE * 2 / 3, [digits] * 2))
    print_table("HalfPi", split(PI / 2, [digits] * 3))
    print_table("HalfPiInShortParts", split(PI / 2, [14 if single else 33] * 3 + [digits]))
    print(f"\n}}  // namespace f{bits}")


def main() -> None:
    print("// Generated by fit_coefficients.py. Polynomials start with their constant term.")
    print("#pragma once\n\n#include <cstdint>\n\nnamespace frit::coefficients {")
    print_tables(32)
    print_tables(64)
    size = 146
    with localcontext(prec=450):
        digits = int(2 / PI * 256**size).to_bytes(size + 8, "little")
    print(f"\n// 2/pi, least significant byte first, with {size} bytes after the point.")
    print(f"inline constexpr int kTwoOverPiFractionBytes = {size};")
    print(f"inline constexpr uint8_t kTwoOverPi[] = {{{', '.join(map(str, digits))}}};")
    print("\n}  // namespace frit::coefficients")


if __name__ == "__main__":
    main()
