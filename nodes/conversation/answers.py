"""Reading a customer's message as their answer to a proposal of one write or several."""

from typing import NamedTuple

from hindgate.core.actions import Action
from hindgate.core.judging import Question
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.actions import consent
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import proposals
from hindgate.policies.consent import agreement, quotations, selections
from hindgate.policies.conversation import focus, speech, threads
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import reply_text


class Answer(NamedTuple):
    """What a message says to a proposal.

    Attributes:
        agrees: It agrees to at least one of the writes.
        settlement: The decision that it makes. None if it makes none, or agrees without making
            clear to which writes.
    """

    agrees: bool
    settlement: Settlement | None

    def keeps_to(self, proposal: Review) -> bool:
        """Return whether the answer approves every write that an earlier answer to the proposal did."""
        if self.settlement is None:
            return False
        decided_anew = proposal.model_copy(update={"settlement": self.settlement})
        agreed_now = proposals.agreed_actions(decided_anew)
        return all(action in agreed_now for action in proposals.agreed_actions(proposal))


NO_ANSWER = Answer(False, None)
_YES = Answer(True, Settlement(type="approve"))
_NO = Answer(False, Settlement(type="reject"))
_YES_TO_SOMETHING = Answer(True, None)


async def read(message: str, proposal: Review, run: Run, parts: Parts) -> Answer:
    """Return what a message says to a proposal. The judge is asked only if code cannot tell."""
    if len(proposal.actions) > 1:
        return await _read_for_several(message, proposal, run, parts)
    if (plain_answer := speech.consent(message)) is not None:
        return _YES if plain_answer else _NO
    agrees = await consent.agrees(message, proposal.actions[0], proposal.case, run, parts)
    return _YES if agrees else NO_ANSWER


async def _read_for_several(message: str, proposal: Review, run: Run, parts: Parts) -> Answer:
    """Return what a message says to a proposal of several writes.

    One that quotes only part of the list decides nothing, since its yes or no may be for that part.
    """
    actions = proposal.actions
    if (numbers := selections.read_plainly(message, actions)) is not None:
        return _taking(numbers, len(actions))

    wording = parts.policy.wording_for(proposal.case.request)
    question = reply_text.proposal_text(actions, wording)
    # The whole list stands in for a description, so that a quotation of any part of it is cut.
    whole = actions[0].model_copy(update={"description": question, "translation": ""})
    answer = await in_pool(
        "compute", lambda: agreement.own_words(message, whole, "", parts.policy, parts.could_be_a_name)
    )
    if not answer:
        return NO_ANSWER
    reading = await _read_own_words(answer, whole, proposal, run, parts)
    items = question.removesuffix(wording.confirm_several)
    if await in_pool("compute", lambda: quotations.quotes_only_part(message, answer, items)):
        return _YES_TO_SOMETHING if reading.agrees else NO_ANSWER
    return reading


async def _read_own_words(answer: str, whole: Action, proposal: Review, run: Run, parts: Parts) -> Answer:
    """Return what an answer, without its quotations, says to a proposal of several writes.

    `whole` is an action whose description is the proposal's whole question.
    """
    actions = proposal.actions
    if (numbers := selections.read_plainly(answer, actions)) is not None:
        return _taking(numbers, len(actions))

    evidence = precedence.gather_evidence(proposal.case)
    if await in_pool("compute", lambda: selections.differences(answer, actions, evidence, parts.tools.schemas)):
        return NO_ANSWER
    if run.context.judge and await has_chat_judge(run, parts):
        return await _ask_chat_judge(answer, whole.description, proposal, run, parts)

    # Other judges read "Yes, the top one" as a yes, and cannot say to which writes.
    if not await consent.agrees(answer, whole, proposal.case, run, parts):
        return NO_ANSWER
    return _YES if selections.is_bare_assent(answer) else _YES_TO_SOMETHING


async def _ask_chat_judge(answer: str, question: str, proposal: Review, run: Run, parts: Parts) -> Answer:
    """Return which writes an answer takes, from one call to the judge.

    It decides nothing unless it takes some write, and takes or leaves out each of the others. So an
    answer that changes one goes to the worker.
    """
    case = threads.with_confirmation_answer(proposal.case, question, answer)
    pairs = []
    for number, action in enumerate(proposal.actions, 1):
        item = f"Item {number}: {action.shown_description}"
        pairs.append([Question(kind="holds", text=f"{text}\n{item}") for text in _QUESTIONS_ON_AN_ITEM])
    questions = [question for pair in pairs for question in pair]
    consultation = await consult("action", questions, focus.with_recent_dialogue(case.request), (), run, parts)

    threshold = parts.policy.thresholds(consultation.thresholds).consent
    taken = []
    for number, pair in enumerate(pairs, 1):
        is_taken, is_left_out = (consultation.answers.chance_of_yes(question) >= threshold for question in pair)
        if is_taken == is_left_out:
            return NO_ANSWER
        if is_taken:
            taken.append(number)
    return _taking(tuple(taken), len(pairs)) if taken else NO_ANSWER


_QUESTIONS_ON_AN_ITEM = (
    "The user was shown a numbered list of actions. Does the message agree to this item, as it stands and now, alone "
    "or with others? A grudging yes does. One that changes, postpones or questions the item, sets a condition, only "
    "acknowledges it or is an automatic reply does not.",
    "Does the message leave this item out, by declining it or by choosing only others? A request to change it does "
    "not, nor does a question about it.",
)


def _taking(numbers: tuple[int, ...], count: int) -> Answer:
    """Return the answer that takes the writes with these numbers, of `count`, and declines the others."""
    if not numbers:
        return _NO
    return _YES if len(numbers) == count else Answer(True, Settlement(type="approve", only=numbers))
