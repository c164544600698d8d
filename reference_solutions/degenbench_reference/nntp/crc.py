"""The CRC-32 of joined data, from those of its parts."""

from functools import lru_cache

_POLYNOMIAL = 0xEDB88320
# Polynomials are held with their lowest power in the highest bit.
_ONE, _X_TO_THE_8 = 1 << 31, 1 << 23


def joined_crc32(first: int, second: int, second_size: int) -> int:
    """Appending bytes multiplies the first CRC by a power of x."""
    return _multiply(first, _shift(second_size)) ^ second


@lru_cache(maxsize=64)
def _shift(size: int) -> int:
    result, square = _ONE, _X_TO_THE_8
    while size:
        if size & 1:
            result = _multiply(result, square)
        square, size = _multiply(square, square), size >> 1
    return result


def _multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(31, -1, -1):
        if a >> bit & 1:
            product ^= b
        b = b >> 1 ^ (_POLYNOMIAL if b & 1 else 0)
    return product
