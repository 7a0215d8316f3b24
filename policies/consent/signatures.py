"""Finds the signature of an e-mail, whose names and phone numbers are no details of the customer's answer."""

import re
from collections.abc import Callable

from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values import values

_SIGN_OFF = re.compile(
    r"(?:\w+ ){0,2}(?:--|regards|wishes|best|sincerely|thanks|thank you|cheers|saludos?|atentamente|gracias"
    r"|cordialement|merci|gr(?:ü|ue)(?:ß|ss)en?|gru(?:ß|ss)|danke|atenciosamente|cumprimentos|obrigad[oa]|saluti"
    r"|grazie|groet(?:en)?|pozdrawiam|hälsningar|hilsen|уважением)[,.!]?",
    re.IGNORECASE,
)
_LABEL = (
    r"(?:(?:t[eé]l\w*|phone|ph|mob\w*|m[oó]vil|cel\w*|handy|fax|whatsapp|office|work|direct|тел\w*"
    r"|e-?mail|mail|correo|courriel|web\w*|[tmpfew])[.:]{0,2} ?)"
)
_PHONE = re.compile(
    rf"(?P<label>{_LABEL})?(?P<number>\+?\(?\d[\d ().-]{{5,20}})(?: ?(?:x|ext\.?) ?\d{{1,5}})?", re.IGNORECASE
)
_PHONE_DIGITS = range(7, 16)
_ADDRESS = re.compile(rf"{_LABEL}?(?:\S+@\S+|(?:www\.|https?://)\S+)", re.IGNORECASE)
_SEPARATOR = re.compile(r"[|\u00b7\u2022]|, | [/-] ")
_JOINING_WORDS = frozenset(["of", "and", "de", "del", "da", "di", "van", "von", "der"])
# After "Yes, send it to" or "Use these details.", a name and a number are part of the answer.
_POINTS_ON = re.compile(
    r"(?:[:\uff1a]|\b(?:to|for|at|with|is|use|call|contact|but|and|a|à|an|para|pour|für|per|naar|voor))\s*$"
    r"|\b(?:this(?! is| sounds| looks| works)|these|here|below|following|instead|est[oa]s|aqu[ií]|siguientes?|ces"
    r"|voici|dessous|suivante?s?|diese[nr]?|hier|unten|folgende[nr]?|estes|abaixo|seguintes?|quest[ie]|seguent[ei])\b",
    re.IGNORECASE,
)
_MOST_LINES = 6
_MOST_WORDS = 5


def without_signature(message: str, proposal: str, could_be_a_name: Callable[[str], bool]) -> str:
    """Return the message without the names and contact details at its end.

    They follow a line such as "Best regards,", or else they start with a full name and end with a contact.
    The second sort is kept if the `proposal` has a contact of its own, since it may be a correction.
    """
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    for position in range(max(1, len(lines) - _MOST_LINES - 1), len(lines)):
        above = "\n".join(lines[:position])
        pieces = [piece.strip() for line in lines[position:] for piece in _SEPARATOR.split(line) if piece.strip()]
        if not pieces or not all(_is_contact(piece) or _is_name(piece) for piece in pieces):
            continue
        if position > 1 and _SIGN_OFF.fullmatch(lines[position - 1]):
            return above.removesuffix("\n--")
        if _SIGN_OFF.fullmatch(lines[position]) or _POINTS_ON.search(above) or _has_a_contact(proposal):
            continue
        if _is_name_and_contact(pieces, could_be_a_name):
            return above
    return message


def _is_name_and_contact(pieces: list[str], could_be_a_name: Callable[[str], bool]) -> bool:
    """Whether the pieces go from a full name to a contact, with nothing between that could be a remark."""
    if _is_contact(pieces[0]) or " " not in pieces[0] or not _is_contact(pieces[-1]):
        return False
    return all(_is_contact(piece) or (could_be_a_name(piece) and not values(piece)) for piece in pieces)


def _has_a_contact(text: str) -> bool:
    return any(value.contact for value in values(text)) or any(_is_phone(found[0]) for found in _PHONE.finditer(text))


def _is_contact(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text)) or _is_phone(text)


def _is_phone(text: str) -> bool:
    """Without a label, a date, an amount or a bare run of digits is no phone number."""
    found = _PHONE.fullmatch(text.strip())
    if not found or sum(map(str.isdigit, found["number"])) not in _PHONE_DIGITS:
        return False
    if found["label"]:
        return True
    if any(value.kind == "date" for value in values(text)):
        return False
    return not re.fullmatch(r"[1-9]\d{0,8}(?:\.\d+)?", found["number"])


def _is_name(text: str) -> bool:
    """Whether a text is written like a person's name, a job or a company."""
    words = [word for word in re.split(r"[ ,.|&'-]+", text) if word and word not in _JOINING_WORDS]
    if len(words) > _MOST_WORDS or any(word.lower() in STOP_WORDS for word in words if len(word) > 1):
        return False
    return not text.isupper() and all(word.isalpha() and word[0].isupper() for word in words)
