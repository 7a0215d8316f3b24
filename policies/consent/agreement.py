"""The checks in code on a customer's yes: was the proposal shown, and does the answer match it?"""

import json
import re
from collections.abc import Callable, Sequence

from hindgate.core.actions import Action
from hindgate.core.evidence import Evidence
from hindgate.core.text.sentences import sentences
from hindgate.core.values import Json
from hindgate.policies.consent import comparisons, quotations, records, shown_values, signatures, units
from hindgate.policies.consent.comparisons import word_stems
from hindgate.policies.policy import Policy
from hindgate.policies.values import values

_DETAIL_CHARS = 4000
_COMMON_PHRASE_CHARS = 20  # a customer may well say "Sounds good." after the agent has
_UNSPACED = "[\\u0e00-\\u0e4f\\u3040-\\u30ff\\u4e00-\\u9fff\\uac00-\\ud7af]"
# Chinese, Japanese, Korean and Thai put no space around a figure, and without one it is not read
# as a value.
_FIGURE_EDGE = re.compile(rf"(?<={_UNSPACED})(?=\d)|(?<=\d)(?={_UNSPACED})")
_GO_AHEAD = "shall go ahead proceed continue confirm approve agree want like wish ok okay correct right sound good"
_DECLINES = re.compile(r"\b(?:not|cannot|unable|never)\b|n['\u2019]t\b", re.IGNORECASE)
_OFFERS_A_CHOICE = re.compile(r"\b(?:or|which)\b", re.IGNORECASE)
_ASKS_TO_CONFIRM = re.compile(r"\bplease confirm\b|\breply\W+(?:with\W+)?yes\b", re.IGNORECASE)
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")


def own_words(
    message: str, action: Action, last_reply: str, policy: Policy, could_be_a_name: Callable[[str], bool]
) -> str:
    """Return what the customer wrote in answer to this proposal, without signature or quotations.

    It is "" if they only quote, ask the proposal back, or quote a question about another proposal.
    `could_be_a_name` tells a signature's name from a remark.
    """
    description = action.shown_description
    wordings = policy.wording.in_every_language()
    prompts = {prompt for wording in wordings for prompt in (wording.confirm, wording.confirm_several)}
    items = description
    for prompt in prompts:  # a list of several writes comes with its prompt
        items = items.removesuffix(prompt)
    if any(quotations.quotes_another_question(message, items, prompt) for prompt in prompts):
        return ""
    reasons = [result.shown_message for result in action.rules if result.verdict == "confirm"]
    reply_sentences = [sentence for sentence in sentences(last_reply) if len(sentence) > _COMMON_PHRASE_CHARS]
    our_texts = [description, *reasons, *prompts, *reply_sentences]
    answer = quotations.own_words(message, our_texts)
    proposal = f"{description} {json.dumps(action.call.args, ensure_ascii=False)}"
    answer = signatures.without_signature(answer, proposal, could_be_a_name)
    return "" if quotations.asks_it_back(answer, description) else answer


def singles_out_part(message: str, answer: str, summary: str) -> bool:
    """Return whether a message, whose own words are `answer`, is about a quoted part of the summary.

    The judge sees no quotation, so it can tell only if the answer has an id or a figure of its own.
    """
    if values(answer):
        return False
    return quotations.quotes_only_part(message, answer, summary, shortest=_COMMON_PHRASE_CHARS + 1)


def with_our_amounts(answer: str, action: Action, last_reply: str, evidence: Sequence[Evidence]) -> str:
    """Return the answer with the proposal's amounts in its form: "fifty dollars" as "$50.00".

    The judge then need not work out that the two are the same.
    """
    return units.with_our_amounts(answer, action, records.of_call(action, evidence), last_reply)


def details(action: Action, evidence: Sequence[Evidence]) -> tuple[str, str]:
    """Return what the judge of a consent reads: the call's tool and arguments, and its records.

    Both are texts. The second has only the records' words, and is cut to 4,000 characters.
    """
    call_text = f"{action.call.name} {json.dumps(action.call.args, ensure_ascii=False)}"
    texts = (text for record in records.of_call(action, evidence) for text in records.texts(record))
    record_text = "; ".join(dict.fromkeys(texts))
    return call_text, record_text[:_DETAIL_CHARS]


def with_spaced_figures(text: str) -> str:
    """Return a text with a space around each figure that stands in a script with no spaces."""
    return _FIGURE_EDGE.sub(" ", text)


def differences(
    message: str, action: Action, last_reply: str, evidence: Sequence[Evidence], schema: Json, may_chat: bool = False
) -> list[str]:
    """Return the values, units and choices in a customer's message that are not the proposal's.

    For a refund of $50, "Yes, $60" gives ["$60"]. An empty list means that code sees no difference.

    Args:
        schema: The tool's schema, in OpenAI's form.
        may_chat: A chat judge will read the message, so a figure is no difference unless
            it could replace one that the customer was shown.
    """
    message = with_spaced_figures(message)
    action = action.model_copy(update={"description": with_spaced_figures(action.description)})
    call_text, record_text = details(action, evidence)
    proposal_text = f"{action.description} {action.translation} {call_text} {record_text}"
    find_other_values = comparisons.rival_values if may_chat else comparisons.other_values
    return [
        *find_other_values(message, action, last_reply, call_text, record_text),
        *units.other_units(message, action, records.of_call(action, evidence), last_reply),
        *comparisons.other_choices(message, proposal_text, records.alternatives(action, evidence), schema),
    ]


def was_shown(summary: str, action: Action, policy: Policy) -> bool:
    """Return whether the agent's summary showed all that a confirmation would, as far as code can tell.

    This stands in for a chat judge. The summary must have every value of the action's description,
    name the action by the description's first word, and ask for a go-ahead and nothing else.
    """
    offer = _without_declining_sentences(summary)
    described = shown_values.described_values(action, policy)
    if not described or not all(comparisons.shows(offer, value) for value in described):
        return False
    first_word = " ".join(action.description.split()[:1])
    if not word_stems(first_word) or not word_stems(first_word) <= word_stems(offer):
        return False
    questions = [sentence for sentence in sentences(summary) if _asks(sentence)]
    allowed_words = word_stems(f"{action.description} {policy.wording.confirm} {_GO_AHEAD}")
    for question in questions:
        other_words = word_stems(_without_values(question)) - allowed_words
        if _DECLINES.search(question) or _OFFERS_A_CHOICE.search(question) or other_words:
            return False
    return bool(questions)


def _asks(sentence: str) -> bool:
    """Return whether a sentence of the agent's is a question, or asks the customer to confirm."""
    return sentence.endswith(_QUESTION_MARKS) or bool(_ASKS_TO_CONFIRM.search(sentence))


def _without_values(text: str) -> str:
    """Return a text without its amounts, dates and ids."""
    for value in reversed(values(text)):
        text = f"{text[: value.start]} {text[value.end :]}"
    return text


def shows_proposal(text: str, action: Action, policy: Policy) -> bool:
    """Return whether `text`, a reworded request to confirm, has every value of the description.

    Sentences that decline show no value. The text must also have each reason to confirm that a rule
    of the policy has added.
    """
    offer = _without_declining_sentences(text)
    described = shown_values.described_values(action, policy) or [action.description]
    has_our_lines = "\n".join(sentences(action.shown_description)) in offer
    if not has_our_lines and not all(comparisons.shows(offer, value) for value in described):
        return False
    confirming = [result for result in action.rules if result.verdict == "confirm"]
    reasons = [result.shown_message for result in confirming if result.rule not in ("approval", "requested")]
    return all(comparisons.shows(text, reason) for reason in reasons)


def keeps_our_words(text: str, action: Action, policy: Policy) -> bool:
    """Return whether a text names the action as its description does, and asks only for a go-ahead.

    This stands in for a judge that can tell "Shall I make the payment?" from "Shall I call off the
    payment?".
    """
    action_name = shown_values.action_name(action, policy)
    required_words = set(filter(str.isalpha, word_stems(action_name)))
    allowed_words = required_words | word_stems(f"{action.description} {policy.wording.confirm} {_GO_AHEAD}")
    questions = [sentence for sentence in sentences(text) if sentence.endswith(_QUESTION_MARKS)]
    for question in questions:
        other_words = word_stems(question) - allowed_words
        if _DECLINES.search(question) or any(map(str.isalpha, other_words)):
            return False
    return required_words <= word_stems(text)


def _without_declining_sentences(text: str) -> str:
    """Return the agent's text without sentences with a "not" or "never", which offer nothing."""
    return "\n".join(sentence for sentence in sentences(text) if not _DECLINES.search(sentence))
