"""What the words round a number say that it is."""

import re
from dataclasses import dataclass
from typing import Literal, Self

# "order number" is firm, "order" is bare, and "locker number", whose noun we do not know, is a guess.
Label = Literal["firm", "bare", "guess"]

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
_LINK = r"""(?:(?<=no|nr|ef|um)\.)?[ "'`*#(\[/]*+(?:(?:is|was|are)\b ?)?(?:[:=>]\s*+)?[ "'`*#(\[]*+"""
_EARLIER_IN_A_LIST = r"""(?:(?<=s)\W{1,5}(?:\d{9,}\W{1,5}(?:and |or )?)+)"""
_BEFORE = re.compile(rf"{_NAME}(?(firm)(?: (?:for|of) [a-z]+ [a-z]+|\s++)?)(?:{_LINK}|{_EARLIER_IN_A_LIST})\Z")
_AFTER = re.compile(rf"""["'`*]* ?(?:\(|(?:is|was) (?:my|the|y?our|an?) ){_NAME}(?! ?:| ?#? ?\d)""")
_UNSPACED = re.compile(r"(?:订单|訂單|单号|注文|追跡|予約|주문|송장)(?:编?号码?|編?號|番号| ?번호)?[是为は는: ]*\Z")
_CLAUSE_END = re.compile(r"(?:[!?;,]|(?<!\bno)\.)(?:\s|[\"'])|[。&]")
_JOINT = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=#)")
_REACH = 80
is_thing = re.compile(_THING).fullmatch


def words(text: str) -> str:
    """`orderId`, `order_id` and `Order-ID` all read "order id"."""
    return _JOINT.sub(" ", text).lower()


@dataclass(frozen=True)
class Around:
    """The words on each side of a value. Its field's name stands before the text."""

    before: str
    after: str

    @classmethod
    def of(cls, text: str, start: int, end: int, field: str) -> Self:
        lead = f"{field[-_REACH:]}: " if field and start <= _REACH else ""
        return cls(words(lead + text[max(0, start - _REACH) : start]), words(text[end : end + _REACH // 2]))

    def mentions(self, word: re.Pattern[str]) -> bool:
        """In the value's own clause."""
        return bool(word.search(_CLAUSE_END.split(self.before)[-1]) or word.search(_CLAUSE_END.split(self.after)[0]))

    def label(self) -> Label | None:
        """How surely the words directly before or after call the value some kind of id."""
        if match := _BEFORE.search(self.before) or _AFTER.match(self.after):
            return "firm" if match["firm"] else "bare" if match["bare"] else "guess"
        return "bare" if _UNSPACED.search(self.before) else None
