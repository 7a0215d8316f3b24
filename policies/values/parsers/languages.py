"""How German, Spanish, French, Italian, Dutch and Portuguese write numbers and rounded figures."""

from collections.abc import Iterator
from contextlib import suppress

from babel import Locale
from babel.numbers import NumberPattern
from text_to_num import text2num  # type: ignore[import-untyped]

LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")

ABOUT = (
    "etwa|ca\\.|circa|rund|ungefähr|knapp|unos|unas|aproximadamente|alrededor de|cerca de|casi|environ|près de"
    "|presque|quasi|ongeveer|zo'n|bijna|quase"
)
OVER = "mehr als|más de|plus de|più di|oltre|meer dan|mais de"
UNDER = "weniger als|menos de|moins de|meno di|minder dan"
OF = "(?:de |di |d['\u2019])"
"""What stands between a scale and its unit, as in "2 millones de euros"."""
SHORT_SCALE_CHARS = 3
"""The length of a scale's short form, such as "Mio"."""


def _read_scale_word(pattern: NumberPattern | None) -> str | None:
    """Return the word of one of Babel's patterns: "mio" for "0 Mio'.'". None for other shapes."""
    if not pattern:
        return None
    zeros, _, word = " ".join(pattern.pattern.split()).partition(" ")
    return word.replace("'.'", "").lower() if zeros == "0" else None


def _scale_words() -> Iterator[tuple[str, int]]:
    """Yield each word for a thousand, a million or a thousand million, with its size."""
    for language in LANGUAGES:
        for length, patterns_by_plural in Locale(language).compact_decimal_formats.items():
            for patterns in patterns_by_plural.values():
                for size in (10**3, 10**6, 10**9):
                    word = _read_scale_word(patterns.get(str(size)))
                    if word is not None and (length == "long" or len(word) == SHORT_SCALE_CHARS):
                        yield word, size


SCALES = dict(_scale_words())


def read_number_words(words: str) -> int | None:
    """Return the number that the words spell in one of the languages, or None.

    A word for one is also an article, "millones" alone is no figure, and "due" is English too.
    None of them counts.
    """
    words = words.lower()
    if SCALES.get(words, 0) > 1000 or words == "due":
        return None
    for language in LANGUAGES:
        with suppress(ValueError):
            number = int(text2num(words, language))
            return number if number > 1 else None
    return None
