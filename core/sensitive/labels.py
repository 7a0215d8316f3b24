"""Reads what the words around a number say that it is, such as an order's number."""

import re
from dataclasses import dataclass
from typing import Literal, Self

Label = Literal["firm", "bare", "guess"]
"""How surely words call a number an id that is not sensitive.

"order number" is firm, "order" is bare, and "locker number", whose noun is unknown, is a guess.
"""

_THING = (
    r"(?:order|ticket|booking|reservation|confirmation|tracking|case|claim|invoice|receipt|parcel|package|shipment"
    r"|waybill|ref|reference|serial|item|product|part|model|batch|transaction|voucher|coupon|sku|rma|imei|iccid|ean"
    r"|flight|isbn|gtin|upc|barcode|iban|phone|tel|fax|timestamp)s?"
)
_ID = r"(?:ids?|identifier|codes?|ref|reference)"
_NUMBER = r"(?:numbers?|num|no|nr|#)"
# These name nothing ("my new number"), or may well name a card or a person.
_VAGUE = (
    r"(?:an?|the|my|y?our|his|her|their|its|s|this|that|these|is|was|and|or|with|to|on|use|using|new|old|other|full"
    r"|long|correct|right|digit|following|pay|payment|method|billing|bank|account|tax|taxpayer|national|personal"
    r"|government|identity|identification|insurance|security)"
)
_NAME = (
    rf"(?<![a-z])(?:(?P<firm>{_THING} ?(?:{_ID}|{_NUMBER}))|(?P<bare>{_THING})"
    rf"|(?P<guess>(?!{_VAGUE}\b)[a-z]+ (?:{_ID}|{_NUMBER})))(?![a-z])"
)
# What joins a label to its number: " is ", ": ", " #" or `": "`.
_LINK = r"""(?:(?<=no|nr|ef|um)\.)?[ "'`*#(\[/]*+(?:(?:is|was|are)\b ?)?(?:[:=>]\s*+)?[ "'`*#(\[]*+"""
# The numbers between a plural label and a later one: "orders 123456789, ".
_EARLIER_IN_A_LIST = r"""(?:(?<=s)\W{1,5}(?:\d{9,}\W{1,5}(?:and |or )?)+)"""
_LABEL_BEFORE = re.compile(rf"{_NAME}(?(firm)(?: (?:for|of) [a-z]+ [a-z]+|\s++)?)(?:{_LINK}|{_EARLIER_IN_A_LIST})\Z")
# " (order number)" or " is my order number"
_LABEL_AFTER = re.compile(rf"""["'`*]* ?(?:\(|(?:is|was) (?:my|the|y?our|an?) ){_NAME}(?! ?:| ?#? ?\d)""")
# Words for an order, a booking or a parcel in Chinese, Japanese and Korean.
_UNSPACED_LABEL_BEFORE = re.compile(
    r"(?:订单|訂單|单号|注文|追跡|予約|주문|송장)(?:编?号码?|編?號|番号| ?번호)?[是为は는: ]*\Z"
)
_CLAUSE_END = re.compile(r"(?:[!?;,]|(?<!\bno)\.)(?:\s|[\"'])|[。&]")
_WORD_JOINT = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=#)")
_NUMBERED_THING = re.compile(_THING)
_CHARS_BEFORE = 80
_CHARS_AFTER = 40


def is_numbered_thing(word: str) -> bool:
    """Return whether a word names a thing whose number is harmless, such as "order" or "ticket"."""
    return bool(_NUMBERED_THING.fullmatch(word))


def as_words(text: str) -> str:
    """Return a text in lower case with its keys split: `orderId` and `Order-ID` give "order id"."""
    return _WORD_JOINT.sub(" ", text).lower()


@dataclass(frozen=True)
class Surroundings:
    """The words on each side of a number, in lower case."""

    before: str
    after: str

    @classmethod
    def of(cls, text: str, start: int, end: int, field: str) -> Self:
        """Return the words around the number at `text[start:end]`.

        `field` is the JSON key that the text stands under. It is read as words before the text.
        """
        before = text[max(0, start - _CHARS_BEFORE) : start]
        if field and start <= _CHARS_BEFORE:
            before = f"{field[-_CHARS_BEFORE:]}: {before}"
        return cls(as_words(before), as_words(text[end : end + _CHARS_AFTER]))

    def clause_has(self, pattern: re.Pattern[str]) -> bool:
        """Return whether the pattern occurs in the number's own clause, before it or after it."""
        if pattern.search(_CLAUSE_END.split(self.before)[-1]):
            return True
        return bool(pattern.search(_CLAUSE_END.split(self.after)[0]))

    def label(self) -> Label | None:
        """Return how surely the adjacent words call the number a harmless id, or None."""
        match = _LABEL_BEFORE.search(self.before) or _LABEL_AFTER.match(self.after)
        if not match:
            return "bare" if _UNSPACED_LABEL_BEFORE.search(self.before) else None
        if match["firm"]:
            return "firm"
        return "bare" if match["bare"] else "guess"
