"""Having a chat judge read a write's result, when code cannot be sure of it. Other judges are not asked."""

from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Question
from hindgate.core.reviews import UNCLEAR, Effect
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import results
from hindgate.policies.actions import fates

_SURE = 0.9
_DOUBTFUL = 0.3


async def with_judges_reading(effect: Effect, case: Case, run: Run, parts: Parts) -> Effect:
    """Return a write whose tool has just returned, with its fate corrected by the judge where code was unsure.

    An unclear result is done if the judge is sure of that, unless the tool has a hook to ask. One that
    claims no success becomes unclear if the judge doubts it. A policy's own `succeeded` or `failed` is final.
    """
    tool = parts.policy.tools[effect.call.name]
    if tool.succeeded or tool.failed:
        return effect
    if effect.error == UNCLEAR and not parts.tools.reconciler(effect.call.name):
        chance = await _chance_done(effect, case, run, parts)
        if chance is not None and chance >= _SURE:
            return effect.with_fate("executed", effect.result)
    if effect.status == "executed" and results.is_only_presumed(effect.result, effect.call):
        chance = await _chance_done(effect, case, run, parts)
        if chance is not None and chance <= _DOUBTFUL:
            return fates.mark_unclear(effect, effect.result)
    return effect


async def _chance_done(effect: Effect, case: Case, run: Run, parts: Parts) -> float | None:
    """Return the judge's probability that the effect's result reports it as done.

    Return None if there is no chat judge, if it fails, or if code made the call with `act`.
    """
    if not case.request.judge or case.request.only_act:
        return None
    result = Evidence(id="o1", text=effect.result, origin="tool", call=effect.call, write=True)
    text = (
        "Did this call do all that it was for? An ordinary result, such as the changed record or a new id, means yes. "
        f"A refusal, a partial result, or work that still waits or runs means no. The call was to: {effect.description}"
    )
    question = Question(kind="holds", text=text, evidence=(result.id,))
    without_dialogue = case.request.model_copy(update={"message": "", "dialogue": ()})
    try:
        if not await has_chat_judge(run, parts):
            return None
        consultation = await consult("action", [question], without_dialogue, [result], run, parts)
    except ProviderError:
        return None
    return consultation.answers.chance_of_yes(question)
