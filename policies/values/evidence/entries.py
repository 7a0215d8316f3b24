"""An entry: one value of the evidence, with the record, field or sentence that it stands in."""

from dataclasses import dataclass

from hindgate.core.text.json_records import Record
from hindgate.policies.values.evidence.record_names import normalize_name
from hindgate.policies.values.value import Value


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """One value of the evidence, and where it stands. Two entries are never equal.

    Attributes:
        label: The name of its field or column. In prose, the words before it.
        may_be_money: Whether it is a number that could be an amount of money.
        record: The JSON object or table row that has it, or None in prose.
        names: The normalized short texts of its record and of the records around that.
        titles: The ids and proper names of those records, as written and nearest first.
        field_types: What sort of field it is. `unit_price`, and `standard` in an object of
            `prices`, are both a "price".
        words: The stems of its sentence or table row, or of its field and record.
        as_money: For a count of minor units, which is no amount itself, the amount that it means.
    """

    value: Value
    label: str
    may_be_money: bool = False
    record: Record | None = None
    names: frozenset[str] = frozenset()
    titles: tuple[str, ...] = ()
    field_types: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    as_money: Value | None = None

    def is_named_in(self, phrases: frozenset[str]) -> bool:
        """Return whether a text's phrases include the nearest title of this entry's record."""
        return bool(self.titles) and normalize_name(self.titles[0]) in phrases

    def fits_units_of(self, value: Value) -> bool:
        """Return whether this entry could be in the value's unit.

        A bare number on either side fits, except that money needs an entry that may be money.
        """
        if value.units and self.value.units:
            return not value.units.isdisjoint(self.value.units)
        return self.may_be_money or not value.is_money
