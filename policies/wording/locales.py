"""How a language writes numbers and dates, from Babel's data."""

import functools

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from hindgate.core.languages import without_region


@functools.lru_cache(maxsize=64)
def locale_of(language: str) -> Locale:
    """Return the locale of a known language's tag. A region that Babel lacks is ignored."""
    try:
        return Locale.parse("en-US" if language == "en" else language, sep="-")
    except (UnknownLocaleError, ValueError):
        return Locale.parse(without_region(language))


def with_separators(number: str, language: str) -> str:
    """Return a number as Python writes it, such as "1,250.50", with the language's separators."""
    locale = locale_of(language)
    separators = str.maketrans({",": get_group_symbol(locale), ".": get_decimal_symbol(locale)})
    return with_wide_spaces(number.translate(separators))


def with_wide_spaces(text: str) -> str:
    """Return a text with an ordinary no-break space for each narrow one, which not all can show."""
    return text.replace("\u202f", "\u00a0")
