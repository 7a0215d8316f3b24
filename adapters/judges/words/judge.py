"""The word judge, which needs no server, and stands in where another judge is off or not asked.

Its roles come from a linear model over words and word pairs. `training/word_models.py` writes it.
"""

import itertools
import re
from pathlib import Path

from hindgate.adapters.judges.local.phrasing import masked
from hindgate.adapters.judges.words import consent, learning, linear_model
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Assessment, Inquiry, Question, Roles, ThreeWay
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms

Answer = float | ThreeWay | Roles

WEIGHTS = Path(__file__).with_name("roles.json")
_TOKEN = re.compile(r"\w+|[^\w\s]")
# A sentence of one clause such as "No refund has been issued" or "Nothing was changed".
_OPENS_WITH_A_DENIAL = re.compile(r"(?:No|Nothing|None)\b(?=[^,;:\u2014]*$).*\b(?:been|was|were)\b", re.DOTALL)
# A comma, semicolon or dash, or a conjunction before a new subject: " and your ...".
_CLAUSE_BREAK = re.compile(r"[,;\u2014] ?| (?:and|but|so) (?=(?:your|the|it|we|I)\b)")
_PAST_TENSE = re.compile(r"\b\w+ed\b")
_FRAGMENT_WORDS = 3
_RESULT_WORDS_READ = 20
_RESTATED_SHARE = 0.6
_LASTS_EXPONENT = 2  # the word model keeps too much, so its chance is raised to this power
_DOUBTFUL_REPORT = 0.25  # from this chance on, a sentence may be checked as the report of an action


class WordJudge:
    """A judge that goes by words alone, in this process.

    It answers `role`, `performed`, `consents`, `lasts`, `forgets` and `replaces`. To anything else
    it says no.
    """

    name = "words"

    def assess(self, inquiry: Inquiry) -> Assessment:
        """Answer each of the inquiry's questions, in order."""
        answers = tuple(self.answer(question, inquiry) for question in inquiry.questions)
        return Assessment(judge=self.name, answers=answers)

    def answer(self, question: Question, inquiry: Inquiry) -> Answer:
        """Answer one question. A kind that it does not know gets 0.0, and `choice` "review"."""
        match question.kind:
            case "role":
                return _cautious_roles(question.text)
            case "consents":
                return consent.chance(question, inquiry, consent.stances_by_words)
            case "lasts":
                return learning.chance_lasting(question, learning.kinds_by_words) ** _LASTS_EXPONENT
            case "forgets":
                return learning.chance_of_forgetting(question, inquiry, learning.kinds_by_words)
            case "replaces":
                return learning.announces_change(question)
            case "performed":
                return float(any(_bears_out_report(item, question.text) for item in inquiry.evidence_for(question)))
            case "choice":
                return ThreeWay.likeliest({"review": 1.0})
            case _:
                return 0.0


def features(text: str) -> set[str]:
    """Return what the role model reads of a masked sentence: its words, and pairs of words.

    Each pair is there a second time with its long words cut to their endings, as in "was -ed".
    "^" and "$$" mark the start and the end.
    """
    tokens = ["^", *_TOKEN.findall(text.lower()), "$$"]
    if _OPENS_WITH_A_DENIAL.match(text):  # "No refund has been issued" shares little with a report
        tokens = ["^", *(f"!{token}" for token in tokens[1:])]
    endings = [f"-{token[-2:]}" if len(token) > 4 and token.isalpha() else token for token in tokens]
    pairs = [*itertools.pairwise(tokens), *itertools.pairwise(endings)]
    return {*tokens, *(f"{first} {second}" for first, second in pairs)}


def _predict_roles(text: str) -> dict[str, float]:
    """Return the word model's chance of each role for a sentence or a clause."""
    return linear_model.predict(WEIGHTS, "roles", features(masked(text)))


def _chance_harmless(role_chances: dict[str, float]) -> float:
    """Return the chance that a sentence claims nothing: it is talk, or admits not knowing."""
    return role_chances["talk"] + role_chances["admission"]


def _cautious_roles(sentence: str) -> Roles:
    """Return the chance of each role for a draft's sentence, erring towards those that are checked.

    A bag of words lets a courtesy drown a claim, so a harmless sentence is also read clause by
    clause. One that may well report an action is taken to do so.
    """
    chances = _predict_roles(sentence)
    if _chance_harmless(chances) > 0.5:
        clauses = [clause for clause in _CLAUSE_BREAK.split(sentence) if len(clause.split()) > _FRAGMENT_WORDS]
        chances = min([chances, *map(_predict_roles, clauses)], key=_chance_harmless)
    if chances["action"] >= _DOUBTFUL_REPORT and _chance_harmless(chances) < chances["action"]:
        chances = {"action": 1.0}
    return Roles.model_validate({"chances": chances})


def _bears_out_report(item: Evidence, report: str) -> bool:
    """Return whether an item of evidence shows that the action in a report was done.

    A write bears out a bare "Done", and a report that takes up the tool's name or outcome.
    Anything else has to say nearly the same as the report, and not be the user's words.
    """
    report_terms = {term for term in terms(report) if term.isalpha()}
    if item.call and item.write is not False:
        # For `cancel_order(order_id=...)`, "order" says only what was acted on, not what was done.
        subject_terms = terms(" ".join(name for name, _ in json_records.tree(item.call.args).ids))
        result_words = item.text.split()[:_RESULT_WORDS_READ]
        outcome = " ".join(word for word in result_words if word.strip('".,}').endswith("ed"))
        deed_terms = terms(f"{json_records.name_as_words(item.call.name)} {outcome}") - subject_terms
        if report_terms & deed_terms or report_terms <= terms("done all set"):
            return True
    if item.origin == "user" or not report_terms:
        return False
    item_terms = terms(json_records.name_as_words(item.text))
    has_the_deed = terms(" ".join(_PAST_TENSE.findall(report))) <= item_terms
    return has_the_deed and len(report_terms & item_terms) >= _RESTATED_SHARE * len(report_terms)
