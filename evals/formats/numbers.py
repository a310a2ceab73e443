"""Numbers in messages: short, but never rounded so far that the message reads as untrue."""

from collections.abc import Callable
from decimal import Decimal

FEWEST_DIGITS = 3
MOST_DIGITS = 15


def plain(value: float, digits: int = MOST_DIGITS) -> str:
    """Without an exponent, and without the dust that float arithmetic leaves."""
    return f"{Decimal(f'{round(value, MOST_DIGITS):.{digits}g}'):zf}"


def brief(*values: float, keeping: Callable[..., bool] = lambda *_: True) -> list[str]:
    """The values to three significant digits, or to as many as it takes for `keeping` to hold of what is shown."""
    for digits in range(FEWEST_DIGITS, MOST_DIGITS):
        shown = [plain(value, digits) for value in values]
        if keeping(*map(float, shown)):
            return shown
    return list(map(plain, values))


def beside(value: float, limit: float) -> str:
    """`value`, visibly on its own side of `limit`."""
    return brief(value, keeping=lambda shown: (shown < limit, shown > limit) == (value < limit, value > limit))[0]
