"""Finding the names that link memories, since Hindsight extracts none without an LLM."""

import re
from itertools import dropwhile

from hindgate.core.text.sentences import STOP_WORDS

_MOST_NAMES = 12
_LONGEST_NAME = 100
_NAME = re.compile(
    r"""(?<![\w-]) (?: [\w.+-]{1,64}@[\w.-]+\w                  # an address
                     | [A-Za-z]+[-_]?\d[\w-]* | \d{5,}           # an id
                     | [a-z]+(?:[-_][a-z0-9]+)+                  # a-service-name
                     | (?P<proper>[A-Z\u00c0-\u00de][^\W_]+ (?:[\ -][A-Z\u00c0-\u00de][^\W_]+)*) )""",
    re.VERBOSE,
)
_DAY_OR_MONTH = re.compile(
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|january|february|march|april|may|june|july|august"
    r"|september|october|november|december"
)


def names(text: str) -> tuple[str, ...]:
    """Return the first few proper names, ids and email addresses in a text, each once.

    "The Falcon team closed AB-12 on Monday" gives `("Falcon", "AB-12")`. A word whose capital only
    starts a sentence may be returned too. It links to nothing, so it does no harm.
    """
    names_by_lower_case: dict[str, str] = {}
    for match in _NAME.finditer(text):
        words = dropwhile(lambda word: word.lower() in STOP_WORDS, match[0].split())
        name = " ".join(words)
        if name and len(name) <= _LONGEST_NAME and not _DAY_OR_MONTH.fullmatch(name.lower()):
            names_by_lower_case.setdefault(name.lower(), name)
    return tuple(names_by_lower_case.values())[:_MOST_NAMES]
