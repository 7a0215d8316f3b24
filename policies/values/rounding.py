"""How far a rounded figure may be from the exact amount."""

from decimal import Decimal

from hindgate.policies.values.value import Value


def tolerance(value: Value) -> Decimal:
    """Return how far from the truth a figure may be, or 0 if it must be exact.

    "About $1,200" may be off by 100, and "1.2 million" by 50,000.
    """
    if value.qualifier:
        last_nonzero_place = Decimal(1).scaleb(int(value.amount.normalize().as_tuple().exponent))
        return min(last_nonzero_place, value.size / 10)
    is_rounded_by_its_scale = value.step > 1 and value.size > 10 * value.step
    return value.step / 2 if is_rounded_by_its_scale else Decimal(0)


def is_fair_rounding(value: Value, exact: Decimal) -> bool:
    """Return whether a figure is within its tolerance of the exact amount, signs aside.

    After "over" or "under", the exact amount must also lie on that side.
    """
    gap = abs(exact) - value.size
    if value.qualifier == "over" and gap < 0:
        return False
    if value.qualifier == "under" and gap > 0:
        return False
    return abs(gap) <= tolerance(value)


def rounds_to(exact: Decimal, value: Value) -> bool:
    """Return whether an unsigned amount rounds to a figure, to its digits or as "about" allows."""
    return abs(exact - value.size) <= value.step / 2 or is_fair_rounding(value, exact)
