"""Removes an e-mail's signature, whose names and numbers are no part of the customer's answer."""

import re
from collections.abc import Callable

from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values import values

# "Best regards,", "Many thanks!", "--"
_SIGN_OFF = re.compile(
    r"(?:\w+ ){0,2}(?:--|regards|wishes|best|sincerely|thanks|thank you|cheers|saludos?|atentamente|gracias"
    r"|cordialement|merci|gr(?:ü|ue)(?:ß|ss)en?|gru(?:ß|ss)|danke|atenciosamente|cumprimentos|obrigad[oa]|saluti"
    r"|grazie|groet(?:en)?|pozdrawiam|hälsningar|hilsen|уважением)[,.!]?",
    re.IGNORECASE,
)
# "Tel: ", "E-mail: ", "M: "
_LABEL = (
    r"(?:(?:t[eé]l\w*|phone|ph|mob\w*|m[oó]vil|cel\w*|handy|fax|whatsapp|office|work|direct|тел\w*"
    r"|e-?mail|mail|correo|courriel|web\w*|[tmpfew])[.:]{0,2} ?)"
)
# "Tel: +1 (555) 010-2030 ext. 12"
_PHONE = re.compile(
    rf"(?P<label>{_LABEL})?(?P<number>\+?\(?\d[\d ().-]{{5,20}})(?: ?(?:x|ext\.?) ?\d{{1,5}})?", re.IGNORECASE
)
_PHONE_DIGITS = range(7, 16)
_PLAIN_NUMBER = re.compile(r"[1-9]\d{0,8}(?:\.\d+)?")  # 1234567, 12345.67
# "ann@example.com", "Web: www.example.com"
_ADDRESS = re.compile(rf"{_LABEL}?(?:\S+@\S+|(?:www\.|https?://)\S+)", re.IGNORECASE)
_SEPARATOR = re.compile(r"[|\u00b7\u2022]|, | [/-] ")
_JOINING_WORDS = frozenset(["of", "and", "de", "del", "da", "di", "van", "von", "der"])
# After "Yes, send it to" or "Use these details.", a name and a number are part of the answer.
_INTRODUCES_DETAILS = re.compile(
    r"(?:[:\uff1a]|\b(?:to|for|at|with|is|use|call|contact|but|and|a|à|an|para|pour|für|per|naar|voor))\s*$"
    r"|\b(?:this(?! is| sounds| looks| works)|these|here|below|following|instead|est[oa]s|aqu[ií]|siguientes?|ces"
    r"|voici|dessous|suivante?s?|diese[nr]?|hier|unten|folgende[nr]?|estes|abaixo|seguintes?|quest[ie]|seguent[ei])\b",
    re.IGNORECASE,
)
_MOST_LINES = 6
_MOST_WORDS = 5


def without_signature(message: str, proposal: str, could_be_a_name: Callable[[str], bool]) -> str:
    """Return the message without the names and contact details at its end.

    They follow a line such as "Best regards,", or else they start with a full name and end with a
    contact. The second sort is kept if the `proposal` has a contact of its own, since it may be a
    correction.
    """
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    earliest_start = max(1, len(lines) - _MOST_LINES - 1)
    for start in range(earliest_start, len(lines)):
        body = "\n".join(lines[:start])
        pieces = [piece.strip() for line in lines[start:] for piece in _SEPARATOR.split(line) if piece.strip()]
        if not pieces or not all(_is_contact(piece) or _is_name(piece) for piece in pieces):
            continue
        if start > 1 and _SIGN_OFF.fullmatch(lines[start - 1]):
            return body.removesuffix("\n--")
        if _SIGN_OFF.fullmatch(lines[start]):
            continue
        may_be_part_of_answer = _INTRODUCES_DETAILS.search(body) or _has_a_contact(proposal)
        if not may_be_part_of_answer and _is_name_and_contact(pieces, could_be_a_name):
            return body
    return message


def _is_name_and_contact(pieces: list[str], could_be_a_name: Callable[[str], bool]) -> bool:
    """Return whether a message's last pieces look like a signature that has no sign-off.

    They must go from a full name to a contact, with no remark between them.
    """
    if _is_contact(pieces[0]) or " " not in pieces[0] or not _is_contact(pieces[-1]):
        return False
    return all(_is_contact(piece) or (could_be_a_name(piece) and not values(piece)) for piece in pieces)


def _has_a_contact(text: str) -> bool:
    """Return whether a text has a link, an e-mail address or a phone number anywhere in it."""
    if any(value.is_contact for value in values(text)):
        return True
    return any(_is_phone(match[0]) for match in _PHONE.finditer(text))


def _is_contact(text: str) -> bool:
    """Return whether the whole text is a link, an e-mail address or a phone number."""
    return bool(_ADDRESS.fullmatch(text)) or _is_phone(text)


def _is_phone(text: str) -> bool:
    """Return whether the whole text is a phone number.

    A date, an amount or a short run of digits counts only after a label such as "Tel:".
    """
    match = _PHONE.fullmatch(text.strip())
    if not match or sum(map(str.isdigit, match["number"])) not in _PHONE_DIGITS:
        return False
    if match["label"]:
        return True
    if any(value.kind == "date" for value in values(text)):
        return False
    return not _PLAIN_NUMBER.fullmatch(match["number"])


def _is_name(text: str) -> bool:
    """Return whether a text is written like a name, a job or a company: a few capitalised words."""
    words = [word for word in re.split(r"[ ,.|&'-]+", text) if word and word not in _JOINING_WORDS]
    if len(words) > _MOST_WORDS or any(word.lower() in STOP_WORDS for word in words if len(word) > 1):
        return False
    return not text.isupper() and all(word.isalpha() and word[0].isupper() for word in words)
