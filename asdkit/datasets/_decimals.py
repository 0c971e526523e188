"""A compiled reader for the common case: a regular table of plain decimals."""

from fractions import Fraction

import numpy as np
from numba import njit

MOST_DIGITS = 19
MAX_EXPONENT = 64
_EXACT = [Fraction(10) ** e for e in range(-MAX_EXPONENT, MAX_EXPONENT + 1)]
# Each power of ten as a float and the remainder that the float misses.
POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT])

NEWLINE, RETURN, TAB, SPACE, PLUS, MINUS, POINT, ZERO, NINE = b"\n\r\t +-.09"
LETTER_N, SLASH, LETTER_A, LETTER_E = b"n/ae"
LOWER_CASE = 32
ONE, TWO, THREE, TEN = map(np.uint64, (1, 2, 3, 10))


def parse_decimals(
    text: bytes, start: int, separator: str, n_columns: int
) -> np.ndarray | None:
    """Read the rows from byte `start` on, or return None if anything is unusual.

    The text must end in a newline. ``n/a`` and ``nan`` are read as NaN.
    """
    codes = np.frombuffer(text, np.uint8, offset=start)
    n_lines = int(np.count_nonzero(codes == NEWLINE))
    most_rows = min(n_lines, len(codes) // n_columns + 1)
    values = np.empty((most_rows, n_columns))
    n_rows = _parse(codes, ord(separator), values, POWERS)
    return values[:n_rows] if n_rows > 0 else None


@njit(cache=True, nogil=True, error_model="numpy")
def _parse(
    codes: np.ndarray, separator: int, values: np.ndarray, powers: np.ndarray
) -> int:
    # One flat loop: helpers that take arrays cost more in reference counting than
    # the parsing does. The closing newline stops every inner loop, and positions are
    # unsigned, which spares each look-up a test for negative indices.
    at, row, column, last = np.uint64(0), 0, 0, values.shape[1] - 1
    while at < len(codes):
        while codes[at] == SPACE:
            at += ONE
        if column == 0 and codes[at] in (NEWLINE, RETURN):
            at += ONE
            continue

        if codes[at] == LETTER_N and at + THREE < len(codes):
            rest = (codes[at + ONE], codes[at + TWO])
            if rest != (SLASH, LETTER_A) and rest != (LETTER_A, LETTER_N):
                return -1
            values[row, column] = np.nan
            at += THREE
        else:
            negative = codes[at] == MINUS
            first = at = at + np.uint64(negative)
            mantissa = np.uint64(0)
            while ZERO <= codes[at] <= NINE:
                mantissa = mantissa * TEN + np.uint64(codes[at] - ZERO)
                at += ONE
            n_digits = np.int64(at - first)
            point = at = at + np.uint64(codes[at] == POINT)
            while ZERO <= codes[at] <= NINE:
                mantissa = mantissa * TEN + np.uint64(codes[at] - ZERO)
                at += ONE
            exponent = -np.int64(at - point)
            n_digits -= exponent
            while n_digits > MOST_DIGITS and codes[first] in (ZERO, POINT):
                n_digits -= codes[first] == ZERO
                first += ONE
            if codes[at] | LOWER_CASE == LETTER_E:
                sign = -1 if codes[at + ONE] == MINUS else 1
                first = at = at + ONE + np.uint64(codes[at + ONE] in (MINUS, PLUS))
                power = 0
                while ZERO <= codes[at] <= NINE and power < 1000:
                    power = power * 10 + codes[at] - ZERO
                    at += ONE
                exponent += sign * power
                if at == first:
                    return -1
            if not 0 < n_digits <= MOST_DIGITS or abs(exponent) > MAX_EXPONENT:
                return -1
            if n_digits <= 15 and -22 <= exponent <= 0:
                # Both operands are exact, so the quotient is correctly rounded.
                value = np.int64(mantissa) / powers[MAX_EXPONENT - exponent, 0]
            else:
                index = MAX_EXPONENT + exponent
                value = _long_product(mantissa, powers[index, 0], powers[index, 1])
            values[row, column] = value * (1 - 2 * negative)

        if column < last:
            if codes[at] != separator:
                return -1
            column += 1
        else:
            while codes[at] in (SPACE, TAB, RETURN):
                at += ONE
            if codes[at] != NEWLINE:
                return -1
            row, column = row + 1, 0
        at += ONE
    return row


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
