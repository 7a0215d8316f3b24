"""Finds card numbers.

One number in ten passes the checksum, so the issuer, length, layout and nearby words count too.
"""

import re
from collections.abc import Iterator

from stdnum import ean, luhn

from hindgate.core.sensitive.labels import Surroundings

_FEWEST_DIGITS = 12
_MOST_DIGITS = 19
_LONGEST_PHONE_NUMBER = 15
_FEWEST_DIGITS_IN_ODD_LAYOUT = 15
_EAN_DIGITS = 13
_NEARBY_CHARS = 40

_ISSUED = re.compile(
    r"""(?=.{16}$) (?:[456]|2[2-7]|3[05689]|8[12]|8600|9704|9792|9860)  # nearly every issuer
      | (?=.{13}$|.{19}$) 4  # Visa
      | (?=.{15}$) (?:3[47]|2131|1800)  # Amex, old JCB
      | (?=.{14,19}$) (?:30[0-59]|3[689])  # Diners
      | (?=.{17,19}$) (?:220[0-5]|35[2-8]|50[67]|6011|62|64[4-9]|65|81)  # Mir, JCB, Verve, Discover, UnionPay
      | (?=.{13,19}$) (?:5018|5020|5038|5893|6304|6759|676[1-3])  # Maestro
      | (?=.{18,19}$) (?:5[06-8]|6)  # Maestro's wider ranges
    """,
    re.VERBOSE,
)
_CARD = (
    r"(?:(?<![a-z])(?:(?:credit|debit|bank|master)?card(?:s|num|number|no)?|cc(?:n|num|no)?|pan|credit|debit|visa|amex"
    r"|american express|discover|diners(?: club)?|jcb|union ?pay|maestro|mir|ru ?pay|elo|troy|verve"
    r"|tarjeta|cart[ae]|cart[aã]o|(?:kredit)?karte(?:nnummer)?|kaart|kart[aı]?)(?![a-z])"  # noqa: RUF001
    r"|卡|カード|카드|บัตร|карт\w?|بطاق\w{1,2}|कार्ड|thẻ)"
)
_CARD_WORD = re.compile(_CARD)
# Words that call the next number a card: "card number is " or "visa: ".
_CALLED_A_CARD = re.compile(
    rf"{_CARD}\W{{0,2}}(?:number|num|no|nr|号码?|號|番号|번호)?\W{{0,2}}(?:is|was|是|は)?[^\w,;]{{0,5}}\Z"
)
# A thing that is only mentioned before the number: "use this for my order: ".
_MENTIONED_IN_PASSING = re.compile(r"\b(?:for|on|to|in) (?:my|the|this|that) [a-z]+(?: is)?\W*\Z")
_LINKING_WORD = re.compile(r"(?:\bis|\bwas|[:=])\W*\Z")
_EXPIRY = r"(?:0?[1-9]|1[0-2])\D{0,3}(?:20)?[2-4]\d"
# What follows only a card: ", exp 12/28" or " cvv".
_CARD_DETAILS = re.compile(rf"\W*(?:exp\w*\W*)?(?:{_EXPIRY}\W*)?(?:cv[vc]|security code)|\W*exp\w*\W*{_EXPIRY}(?!.?\d)")
# An expiry date or a security code with no word before it: " 12/28 123".
_UNNAMED_DETAILS = re.compile(rf"\W{{1,3}}(?:(?:\d{{3}}\W{{1,3}})?{_EXPIRY}(?:\W{{1,3}}\d{{3,4}})?|\d{{3}})(?!\W?\d)")

_GAP = r"[\s_.,/+*|>~·•・ー-]{1,24}+"
# Twelve digits or more, with or without gaps between them.
_DIGIT_RUN = re.compile(rf"(?<!\d)\d(?:(?:{_GAP})?+\d){{11,}}+")
_GROUP_START = re.compile(r"(?<!\d)\d{4}")
_GROUP = re.compile(rf"({_GAP})?(\d{{1,19}})(?!\d)")
# The groups in which cards are printed, such as 4-4-4-4 and 4-6-5, or no groups at all.
_USUAL_LAYOUT = re.compile(r"\d{4}(?:\D+\d{4}){2}\D+(?:\d{1,4}|\d{4}\D+\d{1,3})|\d{4}\D+(?:\d{6}|\d{4})\D+\d{4,7}|\d+")
# The start of an IBAN: "GB29 NWBK ".
_IBAN_HEAD = re.compile(r"\b[A-Z]{2}(?:\d\d(?:[ -]?[A-Z\d]{4})*[ -]?[A-Z]{0,3})?\Z")
DIGEST = re.compile(r"(?=[\d-]*[a-f])(?:[\da-f]{24,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})", re.IGNORECASE)
"""A hash in hexadecimal, or a UUID."""
_DECIMAL = re.compile(r"\d+[.,]\d+")
_TIMESTAMP = re.compile(r"1\d{12}(?:\d{3}){0,2}")  # milli-, micro- or nanoseconds since 1970
# Letters that make the digits beside them part of a code: "TX", "9a" or "id: " before, "A" after.
_CODE_BEFORE = re.compile(r"(?:[A-Z][_-]?|\d[a-z]{1,3}|\bid\W{1,4})\Z")
_CODE_AFTER = re.compile(r"[A-Z]|[a-z]\d")


def find_cards(text: str, field: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each card number in a text with ASCII digits.

    A card starts where its run of digits does, or at a later group of four or more. `field` is the
    JSON key that the text stands under, or "".
    """
    for run in _DIGIT_RUN.finditer(text):
        later_starts = [group.start() for group in _GROUP_START.finditer(text, run.start() + 1, run.end())]
        last_card_end = 0
        for start in (run.start(), *later_starts):
            if start < last_card_end:
                continue
            for end in _likeliest_ends(text, start):
                if _Candidate(text, start, end, last_card_end).is_card(field):
                    yield start, end
                    last_card_end = end
                    break


def _checksum_ends(text: str, start: int) -> Iterator[int]:
    """Yield each end of a group at which the digits from `start` could be a card's number.

    They must be 12 to 19, not start with 0, and pass the Luhn checksum.
    """
    digits = ""
    end = start
    while group := _GROUP.match(text, end):
        digits += group[2]
        if len(digits) > _MOST_DIGITS:
            return
        end = group.end()
        if len(digits) >= _FEWEST_DIGITS and digits[0] != "0" and luhn.is_valid(digits):
            yield end


def _likeliest_ends(text: str, start: int) -> list[int]:
    """Return where a card that begins at `start` may end: usual layouts first, then the longest.

    That order keeps an expiry date from being taken for the number's last digits.
    """
    return sorted(_checksum_ends(text, start), key=lambda end: (not _USUAL_LAYOUT.fullmatch(text, start, end), -end))


def _only_digits(text: str) -> str:
    return re.sub(r"\D", "", text)


class _Candidate:
    """Digits of a text that pass the checksum, and so may be a card.

    Attributes:
        before: The text just before them, back to the end of the previous card at most.
        after: The text just after them.
    """

    def __init__(self, text: str, start: int, end: int, last_card_end: int) -> None:
        """Take `text[start:end]` as a possible card.

        `last_card_end` is where the text's previous card ended, or 0.
        """
        self.text = text
        self.start = start
        self.end = end
        self.written = text[start:end]
        self.digits = _only_digits(self.written)
        self.before = text[max(last_card_end, start - _NEARBY_CHARS) : start]
        self.after = text[end : end + _NEARBY_CHARS]
        self.has_gaps = self.written != self.digits
        self.has_usual_layout = bool(_USUAL_LAYOUT.fullmatch(self.written))

    def is_card(self, field: str) -> bool:
        """Return whether the digits are a card, by their issuer, their layout and the words nearby.

        `field` is the JSON key that the text stands under, or "".
        """
        has_issuer = bool(_ISSUED.match(self.digits))
        stands_alone = self._stands_alone()
        if not (has_issuer or stands_alone) or self._is_part_of_another_value():
            return False
        surroundings = Surroundings.of(self.text, self.start, self.end, field)
        if _CALLED_A_CARD.search(surroundings.before) or _CARD_DETAILS.match(surroundings.after):
            return not _TIMESTAMP.fullmatch(self.digits)
        if not has_issuer or not (self.has_usual_layout or stands_alone):
            return False
        is_grouped_like_card = self.has_usual_layout and self.has_gaps
        if is_grouped_like_card and self._is_part_of_longer_row():
            return False

        label = surroundings.label()
        if surroundings.clause_has(_CARD_WORD):
            # "The card for my order is N" is a card; "my card was charged for order N" is not.
            follows_other_noun = label == "bare" and not self.has_gaps and not _LINKING_WORD.search(self.before)
            return label != "firm" and not follows_other_noun
        is_weak_label = label == "guess" or (label == "bare" and _MENTIONED_IN_PASSING.search(surroundings.before))
        if label and not (is_weak_label and is_grouped_like_card):
            return False
        return self._looks_like_card()

    def _stands_alone(self) -> bool:
        """Return whether no other digits adjoin these, but for an expiry or security code."""
        if re.search(r"\d\W?\Z", self.before):
            return False
        return not re.match(r"\W?\d", self.after) or bool(_UNNAMED_DETAILS.match(self.after))

    def _is_part_of_another_value(self) -> bool:
        """Return whether the digits belong to a decimal number, a hash or a UUID."""
        if _DECIMAL.fullmatch(self.written):
            is_card_in_two_halves = all(len(part) == 8 for part in re.split("[.,]", self.written))
            if not is_card_in_two_halves:
                return True
        follows_decimal_mark = re.search(r"(?:\d\.|\s\.|\b0,)\Z", self.before)
        if self.written.isdigit() and follows_decimal_mark:
            return True
        start = len(self.before)
        end = start + len(self.written)
        digests = DIGEST.finditer(self.before + self.written + self.after)
        return any(digest.start() <= start and digest.end() >= end for digest in digests)

    def _is_part_of_longer_row(self) -> bool:
        """Return whether more groups adjoin these, as in a tracking number or an IBAN.

        An expiry date or a second card that follows does not count.
        """
        gap = re.escape(re.split(r"\d+", self.written)[1])
        follows_group = re.search(rf"(?<![\d/.:-])\d{{4}}{gap}\Z|\d{gap}\d{{4}}{gap}\Z", self.before)
        if follows_group and "\n" not in self.before[-2:]:
            return True
        iban_head = _IBAN_HEAD.search(self.before)
        if iban_head and len(iban_head[0]) > 2:  # more than a country's two letters
            return True
        precedes_group = re.match(rf"({gap})\d{{4}}(?![\d/])", self.after)
        if not precedes_group or _UNNAMED_DETAILS.match(self.text, self.end):
            return False
        next_numbers = (_only_digits(self.text[self.end : end]) for end in _checksum_ends(self.text, self.end))
        return not any(map(_ISSUED.match, next_numbers))

    def _looks_like_card(self) -> bool:
        """Return whether the layout suggests a card, and no phone number, code or list."""
        follows_plus = re.search(r"(?<!\w)\+\Z", self.before)
        if follows_plus and len(self.digits) <= _LONGEST_PHONE_NUMBER:
            return False
        if not self.has_gaps:
            is_part_of_code = _CODE_BEFORE.search(self.before) or _CODE_AFTER.match(self.after)
            is_barcode = len(self.digits) == _EAN_DIGITS and ean.is_valid(self.digits)
            return not is_part_of_code and not is_barcode
        gaps = set(re.findall(r"\D+", self.written))
        if gaps & {", ", " | "}:  # a list or a table's row
            return False
        if self.has_usual_layout:
            return True
        if len(self.digits) < _FEWEST_DIGITS_IN_ODD_LAYOUT or "," in gaps:
            return False
        *sizes, last_size = [len(group) for group in re.split(r"\D+", self.written)]
        has_even_groups = len(set(sizes)) == 1 and last_size <= sizes[0]
        has_one_kind_of_gap = len({gap.strip() for gap in gaps}) == 1
        return min(sizes) >= 3 or (has_even_groups and has_one_kind_of_gap)
