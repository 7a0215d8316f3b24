"""The numbers of a structured answer that state no fact: the model's own ratings, and the numbering of a list.

No evidence has these, so they are not reviewed. A number whose name is not known here is reviewed as a fact.
"""

import re
from collections.abc import Sequence

from hindgate.core.text import json_records

TOP_OF_A_SCALE = 100
_FEWEST_ITEMS_IN_A_COUNT = 3  # two values may be 1 and 2 by chance

# What a model rates, such as "confidence" or "urgencia". These are the beginnings of words in English,
# Spanish, Portuguese, French, Italian, German and Dutch, and whole words in Chinese, Japanese and Korean.
_JUDGEMENT = re.compile(
    "(?:un|in)?(?:confiden[ct]|confian|confiab|fiducia|konfidenz|zuversicht|vertrouwen|certain|certez|certi[td]u"
    "|sentim|stimmung|polarit|frustra|satisfa|urgen|urgên|dringlich|priori|severi|schweregrad|gravedad|gravit"
    "|relev[aâ]n|pertinen|rilevan|complexi|complej|komplexi|difficult|dificul|helpful|toxici|similarit)"
    "|(?:置信度|信心|確信度|信頼度|紧急度|緊急度|优先级|優先度|신뢰도)$"
)
# The word "score", and other words for a rating that do not say what is rated.
_SCORE = re.compile("(?:scores?|puntuaci[oó]n|puntaje|pontua[cç][aã]o|punteggio)$")
_MEASURE = re.compile("(?:level|rating|percent|percentage|pct|probability|likelihood|risk|quality|bewertung)$")
# Words for an item's position in a list, such as "step" or "nummer".
_POSITION = re.compile(
    "(?:step|stage|phase|day|option|number|num|no|nr|n|index|idx|position|order|rank|seq|sequence|ordinal"
    "|paso|passo|etapa|[eé]tape|schritt|stap|n[uú]m[eé]ro|nummer|orden|ordem|ordre|步骤|手順|ステップ|단계)$"
)


def is_a_rating(name: str, value: object, *, has_a_scale: bool) -> bool:
    """Return whether a field is the model's own rating, such as `confidence: 0.9`.

    Size alone never shows that, since 0.5 may be a discount.

    Args:
        has_a_scale: The field's schema has a list of choices, or a small maximum.
    """
    if isinstance(value, bool) or not isinstance(value, int | float) or abs(value) > TOP_OF_A_SCALE:
        return False
    words = json_records.name_as_words(name).split()
    subject = [word for word in words if not (_SCORE.match(word) or _MEASURE.match(word))]
    if not subject:  # a bare "score" or "probability"
        is_a_share = not words or words[0] in ("percent", "percentage", "pct")
        return not is_a_share and (has_a_scale or abs(value) <= 1)
    if _JUDGEMENT.match(subject[-1]):  # "answer confidence", but not "priority days"
        return True
    return bool(_SCORE.match(words[-1])) and abs(value) <= 1


def numbering_of(items: Sequence[object]) -> set[str]:
    """Return the names of the fields that only count a list's items, from 0 or from 1."""
    objects = [item for item in items if isinstance(item, dict)]
    if not objects or len(objects) < len(items):
        return set()
    from_zero = [str(number) for number in range(len(objects))]
    from_one = [str(number + 1) for number in range(len(objects))]
    names = set()
    for name in objects[0]:
        values = [str(item.get(name)) for item in objects]
        last_word = json_records.name_as_words(name).rpartition(" ")[2]
        is_no_accident = _POSITION.match(last_word) or len(objects) >= _FEWEST_ITEMS_IN_A_COUNT
        if values in (from_zero, from_one) and is_no_accident:
            names.add(name)
    return names
