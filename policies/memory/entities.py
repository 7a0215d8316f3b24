"""Names that link memories. Hindsight extracts none without an LLM, so they are found here."""

import re
from itertools import dropwhile

from hindgate.core.text.sentences import STOP_WORDS

_MOST = 12
_NAME = re.compile(
    r"""(?<![\w-]) (?: [\w.+-]{1,64}@[\w.-]+\w                  # an address
                     | [A-Za-z]+[-_]?\d[\w-]* | \d{5,}           # an id
                     | [a-z]+(?:[-_][a-z0-9]+)+                  # a-service-name
                     | (?P<proper>[A-Z\u00c0-\u00de][^\W_]+ (?:[\ -][A-Z\u00c0-\u00de][^\W_]+)*) )""",
    re.VERBOSE,
)
_DATES = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august"
    r"|september|october|november|december"
)


def names(text: str) -> tuple[str, ...]:
    """Proper names, ids and addresses. A word that only begins its sentence links to nothing, and costs nothing."""
    found: dict[str, str] = {}
    for match in _NAME.finditer(text):
        name = " ".join(dropwhile(lambda word: word.lower() in STOP_WORDS, match[0].split()))
        if name and len(name) <= 100 and not _DATES.fullmatch(name.lower()):
            found.setdefault(name.lower(), name)
    return tuple(found.values())[:_MOST]
