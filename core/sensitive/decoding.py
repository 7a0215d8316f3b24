"""Undoes the escapes and unusual characters that could hide a number from the patterns."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from urllib.parse import unquote

# An escape of JSON, an escape of a URL, an entity of HTML, or a character that has no width.
_ENCODED = re.compile(
    r"""(?<!\\)\\++(?:u(?P<code>[\da-fA-F]{4})|(?P<blank>[nrt])|(?P<itself>["/]))
      | %(?:[02][\dA-F]|[357][A-F]|C2%[\dA-F]{2}|E[\dA-F](?:%[\dA-F]{2}){2})
      | &(?:nbsp|thinsp|[nm]dash|quot|\#\d{2,5}); | [\xad\u200b-\u200f\u2060-\u2069\ufeff]""",
    re.VERBOSE,
)


def _to_ascii(character: str) -> str:
    """Return any script's digit, dash or space, or a full-width form, as one ASCII character.

    Any other character is returned unchanged.
    """
    category = unicodedata.category(character)
    if category == "Nd":
        return str(int(character))
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    if category in ("Zs", "Cf"):
        return " "
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) == 1 and plain.isascii() and not plain.isdigit():
        return plain
    return character


def _decode_escape(match: re.Match[str]) -> str:
    """Return the character that a matched escape such as "%20" means, or "" if it has no width."""
    if match["code"]:
        character = chr(int(match["code"], 16))
    elif match["blank"]:
        character = "\n"
    elif match["itself"]:
        character = match["itself"]
    else:
        character = html.unescape(unquote(match[0]))[:1]
    has_no_width = bool(character) and unicodedata.category(character) == "Cf"
    return "" if has_no_width else character


def decode(text: str) -> tuple[str, Callable[[int], int]]:
    """Return the text as a reader sees it, and a function that maps its positions back."""
    # From each of these positions in the decoded text on, the original is longer by that shift.
    positions = [0]
    shifts = [0]

    def decode_and_note_shift(match: re.Match[str]) -> str:
        character = _decode_escape(match)
        shifts.append(shifts[-1] + len(match[0]) - len(character))
        positions.append(match.end() - shifts[-1])
        return character

    def original_position(position: int) -> int:
        return position + shifts[bisect_right(positions, position) - 1]

    decoded = _ENCODED.sub(decode_and_note_shift, text)
    if not decoded.isascii():
        decoded = decoded.translate({ord(character): _to_ascii(character) for character in set(decoded)})
    return decoded, original_position
