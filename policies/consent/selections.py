"""Which of a proposal's numbered writes an answer takes, as far as code can tell.

Code reads two forms, in the languages that our sentences ship in: a list of numbers, and a plain
yes to all. Any other answer may pick some writes in words, and only a chat judge can tell which.
"""

import re
from collections.abc import Iterable, Sequence

from hindgate.core.actions import Action
from hindgate.core.evidence import Evidence
from hindgate.core.values import Json
from hindgate.policies.consent import agreement
from hindgate.policies.conversation import speech
from hindgate.policies.values import values

# Each line is one language: English, Spanish, German, French, Portuguese and Italian.
_ASSENT = """
    yes|yep|yeah|yup|sure|ok|okay|fine|perfect|great|(?:sounds|looks)\\ good|go\\ ahead|proceed|confirm(?:ed)?|do\\ it
  | s[ií]|vale|claro|perfecto|de\\ acuerdo|adelante|confirmo|hazlo
  | ja|gerne?|einverstanden|perfekt|passt
  | oui|d'accord|parfait|allez-y|je\\ confirme
  | sim|perfeito|pode|de\\ acordo
  | sì|certo|perfetto|va\\ bene|procedi|confermo"""
_COURTESY = """
    please|thanks|thank\\ you
  | por\\ favor|gracias
  | bitte|danke
  | s'il\\ (?:vous|te)\\ pla[iî]t|merci
  | obrigad[oa]
  | per\\ favore|grazie"""
_AND = "and|y|und|et|e"
_TO = "to|with|for|do | a|con|para | zu|mit|für | à|pour|avec | com | per"
_ONLY = "only|just | s[oó]lo|solamente | nur | seulement|juste | s[oó]|apenas | soltanto"
_ALL = """
    all(?:\\ of\\ (?:them|those|these))?|them\\ all|everything
  | tod[oa]s?
  | alle[sn]?
  | tout(?:es)?|tous
  | tudo
  | tutt[oie]"""
_BOTH = """
    both(?:\\ of\\ (?:them|those|these))?|them\\ both
  | amb[oa]s
  | beide[sn]?
  | entramb[ie]"""
# What stands before the count in "all three", "las tres", "alle drei", "les trois", "os três", "tutti e tre".
_BEFORE_THE_COUNT = "all|(?:tod[oa]s\\ )?l?[oa]s|allen?|(?:tous\\ |toutes\\ )?les|tutt[ie]\\ e"
_COUNT_WORDS = {
    2: "two|dos|zwei|deux|dois|duas|due",
    3: "three|tres|drei|trois|três|tre",
    4: "four|cuatro|vier|quatre|quatro|quattro",
    5: "five|cinco|fünf|cinq|cinque",
}
_BETWEEN_WORDS = r"[\s,.!;¡]"
_LONGEST_PLAIN_ANSWER = 120


def read_plainly(answer: str, actions: Sequence[Action]) -> tuple[int, ...] | None:
    """Return the numbers of the writes that an answer plainly takes, of a proposal that lists `actions`.

    Of three writes, "Yep, all three please" gives (1, 2, 3), "1 and 3" gives (1, 3), and "no" gives
    (). None means that the answer has neither plain form.
    """
    text = _on_one_line(answer)
    if len(text) > _LONGEST_PLAIN_ANSWER:
        return None
    count = len(actions)
    plain_answer = speech.consent(text)
    if plain_answer is False:
        return ()
    if plain_answer or _takes_all(text, count):
        return tuple(range(1, count + 1))
    numbers = _listed_numbers(text, count)
    if numbers and _may_be_a_new_figure(text, actions):
        return None
    return numbers


def _takes_all(text: str, count: int) -> bool:
    """Return whether a text has words for "all", and otherwise only assent and courtesies."""
    counts = "|".join(filter(None, [str(count), _COUNT_WORDS.get(count)]))
    all_of_them = f"(?:{_BEFORE_THE_COUNT})\\ (?:{counts})(?:\\ of\\ (?:them|those|these))? | {_ALL}"
    if count == 2:
        all_of_them += f"| {_BOTH}"
    assent = f"{_ASSENT} | {_COURTESY}"
    return _consists_of(f"{assent} | (?:(?:{_TO})\\ )?(?:{all_of_them})", text) and not _consists_of(assent, text)


def is_bare_assent(answer: str) -> bool:
    """Return whether an answer, such as "Sounds good, thanks", has no word that could pick some writes."""
    text = _on_one_line(answer)
    return len(text) <= _LONGEST_PLAIN_ANSWER and _consists_of(f"{_ASSENT} | {_COURTESY}", text)


def _on_one_line(answer: str) -> str:
    return " ".join(answer.replace("\u2019", "'").split())


def _listed_numbers(text: str, count: int) -> tuple[int, ...] | None:
    """Return the numbers in a text such as "Yes, 1 and 3 please", or None if it says anything else."""
    number = f"(?:(?:{_TO})\\ )?\\#?[0-9]+"
    if not _consists_of(f"{_ASSENT} | {_COURTESY} | {_AND} | {_ONLY} | & | {number}", text):
        return None
    if re.search(rf"[0-9](?:\.|\ (?:{_TO})\ )[0-9]", text, re.IGNORECASE | re.VERBOSE):  # "1.2", or "1 to 3"
        return None
    numbers = sorted({int(digits) for digits in re.findall("[0-9]+", text)})
    if not numbers or numbers[0] < 1 or numbers[-1] > count:
        return None
    return tuple(numbers)


def _may_be_a_new_figure(text: str, actions: Sequence[Action]) -> bool:
    """Return whether a text's one number may change a write, and not pick one.

    So it may in "Yes, for 2" or "Only 2", if a write has a count or a time, as a table for 4 has.
    """
    has_one_number = len(re.findall("[0-9]+", text)) == 1
    follows_a_word = re.search(rf"\b(?:{_TO}|{_ONLY})\ [0-9]", text, re.IGNORECASE | re.VERBOSE)
    if not has_one_number or not follows_a_word:
        return False
    shown = (value for action in actions for value in values(action.description))
    return any(value.kind in ("number", "time") and not value.is_money for value in shown)


def _consists_of(phrases: str, text: str) -> bool:
    """Return whether a text is one or more of these phrases, with only spaces and stops between them."""
    pattern = f"{_BETWEEN_WORDS}*(?:(?:{phrases})(?:{_BETWEEN_WORDS}+|$))+"
    return bool(speech.compile_pattern(pattern).fullmatch(text))


def differences(answer: str, actions: Sequence[Action], evidence: Sequence[Evidence], schemas: Json) -> list[str]:
    """Return the values and choices in an answer that none of a proposal's writes has.

    A number that may name or count the listed writes is no difference.

    Args:
        schemas: Each tool's schema, by its name.
    """
    by_action = [
        set(agreement.differences(answer, action, "", evidence, schemas.get(action.call.name, {})))
        for action in actions
    ]
    return sorted(set.intersection(*by_action) - set(_list_numbers(answer, len(actions))))


def _list_numbers(answer: str, count: int) -> Iterable[str]:
    """Return the answer's bare numbers from 1 to `count`, as written."""
    bare = (value for value in values(answer) if value.kind == "number" and not value.is_money and not value.units)
    return [value.written for value in bare if value.size in range(1, count + 1)]
