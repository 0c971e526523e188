"""A compiled reader for the common case: a regular table of plain decimals."""

from fractions import Fraction

import numpy as np
from numba import njit

MAX_EXPONENT = 64
_EXACT = [Fraction(10) ** e for e in range(-MAX_EXPONENT, MAX_EXPONENT + 1)]
# Each power of ten as a float and the remainder that the float misses.
POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT])

NEWLINE, RETURN, TAB, SPACE, PLUS, MINUS, POINT, ZERO, LETTER_E = b"\n\r\t +-.0e"
LETTER_N, SLASH, LETTER_A = b"n/a"
LOWER_CASE = 32
TEN = np.uint64(10)
ONE = np.uint64(1)


def parse_decimals(
    text: bytes, start: int, separator: str, n_columns: int
) -> np.ndarray | None:
    """Read the rows from byte `start` on, or return None if anything is unusual.

    The text must end in a newline. ``n/a`` and ``nan`` are read as NaN.
    """
    codes = np.frombuffer(text, np.uint8, offset=start)
    values = np.empty((np.count_nonzero(codes == NEWLINE), n_columns))
    n_rows = _parse(codes, ord(separator), values, POWERS)
    return values[:n_rows] if n_rows > 0 else None


@njit(cache=True, nogil=True)
def _parse(
    codes: np.ndarray, separator: int, values: np.ndarray, powers: np.ndarray
) -> int:
    # The closing newline stops every inner loop, so none checks for the end.
    # Positions are unsigned, which spares each look-up a test for negative indices.
    at, row, last = np.uint64(0), 0, values.shape[1] - 1
    while at < len(codes):
        if codes[at] == NEWLINE or codes[at] == RETURN:
            at += ONE
            continue
        for column in range(last + 1):
            while codes[at] == SPACE:
                at += ONE
            values[row, column], at, valid = _number(codes, at, powers)
            if not valid or (column < last and codes[at] != separator):
                return -1
            at += np.uint64(column < last)
        while codes[at] == SPACE or codes[at] == TAB or codes[at] == RETURN:
            at += ONE
        if codes[at] != NEWLINE:
            return -1
        row += 1
    return row


@njit(inline="always")
def _number(
    codes: np.ndarray, at: np.uint64, powers: np.ndarray
) -> tuple[float, np.uint64, bool]:
    if codes[at] == LETTER_N:
        if codes[at + ONE] == SLASH:
            return np.nan, at + np.uint64(3), codes[at + ONE + ONE] == LETTER_A
        valid = codes[at + ONE] == LETTER_A and codes[at + ONE + ONE] == LETTER_N
        return np.nan, at + np.uint64(3), valid
    negative = codes[at] == MINUS
    first = at + np.uint64(negative)
    mantissa, at = _digits(codes, first, np.uint64(0))
    n_digits, exponent = np.int64(at - first), np.int64(0)
    if codes[at] == POINT:
        point = at + ONE
        mantissa, at = _digits(codes, point, mantissa)
        exponent = -np.int64(at - point)
        n_digits -= exponent
    valid = n_digits > 0
    while n_digits > 19 and (codes[first] == ZERO or codes[first] == POINT):
        n_digits -= codes[first] == ZERO
        first += ONE
    if codes[at] | LOWER_CASE == LETTER_E:
        sign = codes[at + ONE]
        first = at + ONE + np.uint64(sign in (MINUS, PLUS))
        power, at = _digits(codes, first, np.uint64(0))
        valid &= 0 < at - first < 4
        exponent += -np.int64(power) if sign == MINUS else np.int64(power)
    if not valid or n_digits > 19 or abs(exponent) > MAX_EXPONENT:
        return 0.0, at, False
    if n_digits <= 15 and -22 <= exponent <= 0:
        # Both operands are exact, so the quotient is correctly rounded.
        value = np.int64(mantissa) / powers[MAX_EXPONENT - exponent, 0]
    else:
        index = MAX_EXPONENT + exponent
        value = _long_product(mantissa, powers[index, 0], powers[index, 1])
    return value * (1 - 2 * negative), at, True


@njit(inline="always")
def _digits(
    codes: np.ndarray, at: np.uint64, total: np.uint64
) -> tuple[np.uint64, np.uint64]:
    while np.uint64(codes[at] - ZERO) < TEN:
        total = total * TEN + np.uint64(codes[at] - ZERO)
        at += ONE
    return total, at


@njit
def _long_product(mantissa: np.uint64, power: float, power_rest: float) -> float:
    """Multiply at twice the precision (Dekker, 1971) and round once."""
    rounded = float(mantissa)
    rest = float(np.int64(mantissa - np.uint64(rounded)))
    product = rounded * power
    a, b = _upper_half(rounded), _upper_half(power)
    error = a * b - product + a * (power - b) + (rounded - a) * b
    error += (rounded - a) * (power - b)
    return product + (error + rounded * power_rest + rest * power)


@njit
def _upper_half(value: float) -> float:
    scaled = value * (2.0**27 + 1)
    return scaled - (scaled - value)
