"""Finding card numbers. One number in ten passes the checksum, so issuer, length, layout and nearby words count too."""

import re
from collections.abc import Iterator

from stdnum import ean, luhn

from hindgate.core.sensitive.labels import Around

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
_NAMED = re.compile(
    rf"{_CARD}\W{{0,2}}(?:number|num|no|nr|号码?|號|番号|번호)?\W{{0,2}}(?:is|was|是|は)?[^\w,;]{{0,5}}\Z"
)
_IN_PASSING = re.compile(r"\b(?:for|on|to|in) (?:my|the|this|that) [a-z]+(?: is)?\W*\Z")  # "use this for my order: N"
_EXPIRY = r"(?:0?[1-9]|1[0-2])\D{0,3}(?:20)?[2-4]\d"
_CARD_DETAILS = re.compile(rf"\W*(?:exp\w*\W*)?(?:{_EXPIRY}\W*)?(?:cv[vc]|security code)|\W*exp\w*\W*{_EXPIRY}(?!.?\d)")
_TAIL = re.compile(rf"\W{{1,3}}(?:(?:\d{{3}}\W{{1,3}})?{_EXPIRY}(?:\W{{1,3}}\d{{3,4}})?|\d{{3}})(?!\W?\d)")

_GAP = r"[\s_.,/+*|>~·•・ー-]{1,24}+"
_RUN = re.compile(rf"(?<!\d)\d(?:(?:{_GAP})?+\d){{11,}}+")
_START = re.compile(r"(?<!\d)\d{4}")
_GROUP = re.compile(rf"({_GAP})?(\d{{1,19}})(?!\d)")
_PRINTED = re.compile(r"\d{4}(?:\D+\d{4}){2}\D+(?:\d{1,4}|\d{4}\D+\d{1,3})|\d{4}\D+(?:\d{6}|\d{4})\D+\d{4,7}|\d+")
_IBAN_HEAD = re.compile(r"\b[A-Z]{2}(?:\d\d(?:[ -]?[A-Z\d]{4})*[ -]?[A-Z]{0,3})?\Z")
DIGEST = re.compile(r"(?=[\d-]*[a-f])(?:[\da-f]{24,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})", re.IGNORECASE)
_DECIMAL = re.compile(r"\d+[.,]\d+")


def spans(text: str, field: str) -> Iterator[tuple[int, int]]:
    """`text` has ASCII digits. A card starts with its run of digits, or at a later group of four or more."""
    for run in _RUN.finditer(text):
        position = 0
        for start in (run.start(), *(group.start() for group in _START.finditer(text, run.start() + 1, run.end()))):
            ends = _ends(text, start) if start >= position else []
            # The commonest layouts first, so that an expiry date is not taken for the number's last digits.
            for end in sorted(ends, key=lambda end: (not _PRINTED.fullmatch(text, start, end), -end)):
                if _is_card(text, start, end, field, position):
                    yield start, end
                    position = end
                    break


def _ends(text: str, start: int) -> Iterator[int]:
    """Each end of a group at which 12 to 19 digits pass the checksum."""
    digits, end = "", start
    while (group := _GROUP.match(text, end)) and len(digits := digits + group[2]) <= 19:
        end = group.end()
        if len(digits) >= 12 and digits[0] != "0" and luhn.is_valid(digits):
            yield end


def _is_card(text: str, start: int, end: int, field: str, last_card_end: int) -> bool:
    written, digits = text[start:end], re.sub(r"\D", "", text[start:end])
    before, after = text[max(last_card_end, start - 40) : start], text[end : end + 40]
    printed, solid = bool(_PRINTED.fullmatch(written)), written == digits
    alone = not re.search(r"\d\W?\Z", before) and (not re.match(r"\W?\d", after) or bool(_TAIL.match(after)))
    issued = bool(_ISSUED.match(digits))
    if not (issued or alone) or _is_part_of_another_value(written, before, after):
        return False
    around = Around.of(text, start, end, field)
    if _NAMED.search(around.before) or _CARD_DETAILS.match(around.after):
        return not re.fullmatch(r"1\d{12}(?:\d{3}){0,2}", digits)  # a timestamp
    if not (issued and (printed or alone)) or (printed and not solid and _runs_on(text, start, end, before)):
        return False
    label = around.label()
    if around.mentions(_CARD_WORD):
        # "The card for my order is N" is a card; "my card was charged for order N" is not.
        linked = re.search(r"(?:\bis|\bwas|[:=])\W*\Z", before)
        return label != "firm" and not (label == "bare" and solid and not linked)
    loose = label == "guess" or (label == "bare" and _IN_PASSING.search(around.before))
    if label and not (loose and printed and not solid):
        return False
    return _stands_unnamed(written, digits, before, after, printed)


def _is_part_of_another_value(written: str, before: str, after: str) -> bool:
    """Of a decimal, a digest or a UUID."""
    if _DECIMAL.fullmatch(written) and {len(part) for part in re.split("[.,]", written)} != {8}:
        return True
    if written.isdigit() and re.search(r"(?:\d\.|\s\.|\b0,)\Z", before):
        return True
    digests = DIGEST.finditer(before + written + after)
    return any(each.start() <= len(before) and each.end() >= len(before + written) for each in digests)


def _runs_on(text: str, start: int, end: int, before: str) -> bool:
    """Whether the groups are some of a longer row, which is how tracking numbers and IBANs are printed."""
    gap = re.escape(re.split(r"\d+", text[start:end])[1])
    if re.search(rf"(?<![\d/.:-])\d{{4}}{gap}\Z|\d{gap}\d{{4}}{gap}\Z", before) and "\n" not in before[-2:]:
        return True
    if (head := _IBAN_HEAD.search(before)) and len(head[0]) > 2:
        return True
    more = re.match(rf"({gap})\d{{4}}(?![\d/])", text[end : end + 40])
    if not more or _TAIL.match(text, end):
        return False
    following = (re.sub(r"\D", "", text[end:each]) for each in _ends(text, end))
    return not any(map(_ISSUED.match, following))


def _stands_unnamed(written: str, digits: str, before: str, after: str, printed: bool) -> bool:
    """With no word to go by, the layout must be no likelier for something else."""
    groups, gaps = re.split(r"\D+", written), set(re.findall(r"\D+", written))
    if len(digits) <= 15 and re.search(r"(?<!\w)\+\Z", before):  # a phone number
        return False
    if not gaps:
        in_a_code = re.search(r"(?:[A-Z][_-]?|\d[a-z]{1,3}|\bid\W{1,4})\Z", before) or re.match(r"[A-Z]|[a-z]\d", after)
        return not in_a_code and not (len(digits) == 13 and ean.is_valid(digits))
    if gaps & {", ", " | "}:  # a list or a table's row
        return False
    sizes = [len(group) for group in groups]
    even = len(set(sizes[:-1])) == 1 and sizes[-1] <= sizes[0] and len({gap.strip() for gap in gaps}) == 1
    return printed or (len(digits) >= 15 and "," not in gaps and (min(sizes[:-1]) >= 3 or even))
