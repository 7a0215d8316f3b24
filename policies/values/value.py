"""One value as a text writes it, and the mismatch that a check reports for it."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from hindgate.policies.values.measures import CURRENCIES, Units
from hindgate.policies.values.time_zones import Zones

Kind = Literal["number", "date", "time", "weekday", "rate", "id", "ending"]
"""A `rate` is a phrase such as "per month", and an `ending` the digits of "ending in 4417"."""
Problem = Literal["EXACT_MISMATCH", "WRONG_SUM", "WRONG_RECORD", "STALE"]
Qualifier = Literal["", "about", "over", "under"]
DateReading = tuple[int, int, int]
"""A year (0 if none is written), a month and a day. There may be no such day."""

_FEWEST_PHONE_DIGITS = 9


@dataclass(frozen=True, slots=True)
class Value:
    """A number with its units, or a date, time, id or other thing that must be exact.

    Numbers are compared by amount and units. Other values are compared by their forms, which are
    standard spellings such as "date 5/3 2031" or "time 19:30". One value establishes another if it
    gives a form that the other wants.

    Attributes:
        written: The value as the text has it, from `start` to `end`.
        wanted_forms: The forms of which any one would establish this value.
        given_forms: The forms that this value establishes. "part 12" establishes a bare number 12.
        amount: A number's amount with its sign, or a time's minute of the day.
        step: The place of a number's last digit: 0.01 for "4.50", and 100,000 for "1.2 million".
        qualifier: The kind of word before a rounded number, or "" if there is none.
        days: The readings of a date. 03/04/2026 has two.
        zones: The time zones that a time may be in, if it names one.
        on_date: For a time, the date that is written just before it.
        is_contact: Whether it is a link, an e-mail address or a phone number.
        other_reading: What else the same words may mean: the time 18:00 for the duration "18 h".
    """

    kind: Kind
    written: str
    start: int = 0
    end: int = 0
    wanted_forms: frozenset[str] = frozenset()
    given_forms: frozenset[str] = frozenset()
    amount: Decimal = Decimal(0)
    units: Units = frozenset()
    step: Decimal = Decimal(1)
    qualifier: Qualifier = ""
    days: tuple[DateReading, ...] = ()
    zones: Zones = ()
    on_date: date | None = None
    is_contact: bool = False
    other_reading: tuple["Value", ...] = ()

    @property
    def is_money(self) -> bool:
        """Whether it has a unit, and that unit can only be a currency."""
        return bool(self.units) and self.units <= CURRENCIES

    @property
    def is_percentage(self) -> bool:
        return "%" in self.units

    @property
    def size(self) -> Decimal:
        """The amount without its sign."""
        return abs(self.amount)

    @property
    def key(self) -> object:
        """A key that two values share if they say the same, whatever their sign, unit or year."""
        if self.days:
            month_and_day = self.days[0][1:]
            return self.kind, month_and_day
        if self.kind == "id":
            return self.kind, self.wanted_forms
        return self.kind, self.size

    @property
    def spelt_out(self) -> bool:
        """Whether it is written with no digit, as "twelve" is."""
        return not any(character.isdigit() for character in self.written)


@dataclass(frozen=True)
class Mismatch:
    """A value of a draft, and what is wrong with it. `detail` tells the worker what to fix."""

    value: Value
    problem: Problem
    detail: str

    @property
    def written(self) -> str:
        return self.value.written

    @property
    def money(self) -> bool:
        return self.value.is_money

    @property
    def matters_anywhere(self) -> bool:
        """Whether it is money or a contact, and so must be right even in a question or courtesy."""
        may_be_phone_number = self.written.isdigit() and len(self.written) >= _FEWEST_PHONE_DIGITS
        return self.money or self.value.is_contact or may_be_phone_number


def mismatch(value: Value, problem: Problem = "EXACT_MISMATCH", detail: str = "") -> Mismatch:
    """Return a mismatch for the value. By default it says that the evidence lacks the value."""
    return Mismatch(value, problem, detail or f"{value.written} is not in the evidence")
