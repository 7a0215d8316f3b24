"""The name of a language, as calling code and a policy give it: "es", or "pt-BR"."""

import re
from typing import Annotated

from pydantic import AfterValidator

# A language, then perhaps a script, a region or variants: es, pt_BR, zh-Hant-TW, es-419
_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8}){0,6}")
_REGION_CHARS = 2
_SCRIPT_CHARS = 4


def is_tag(text: str) -> bool:
    """Return whether a text has the form of a language tag, in any spelling."""
    return bool(_TAG.fullmatch(text))


def standard_tag(tag: str) -> str:
    """Return a language tag in its usual spelling: "PT_br" gives "pt-BR".

    Raises `ValueError` if it is no language tag.
    """
    if not is_tag(tag):
        raise ValueError('must be a language tag, such as "es" or "pt-BR"')
    language, *subtags = re.split("[-_]", tag.lower())
    parts = [language]
    for subtag in subtags:
        if len(subtag) == _REGION_CHARS:
            parts.append(subtag.upper())
        else:
            parts.append(subtag.title() if len(subtag) == _SCRIPT_CHARS else subtag)
    return "-".join(parts)


def without_region(tag: str) -> str:
    """Return the language of a standard tag: "pt-BR" gives "pt"."""
    return tag.partition("-")[0]


Language = Annotated[str, AfterValidator(standard_tag)]
