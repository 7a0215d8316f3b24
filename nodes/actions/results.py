"""A chat judge reads the results of writes that code cannot be sure of. Other judges are not asked."""

from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Question
from hindgate.core.protocols import DraftReader
from hindgate.core.reviews import UNCLEAR, Effect
from hindgate.nodes.judge import consult
from hindgate.nodes.run import Parts, Run
from hindgate.policies import results
from hindgate.policies.actions import fates

_SURE, _DOUBTFUL = 0.9, 0.3


async def second_look(effect: Effect, case: Case, run: Run, parts: Parts) -> Effect:
    """A write whose tool has just returned, with the judge's reading of its result.

    An unclear result is done if the judge is sure of that, unless the tool has a hook to ask. One that claims no
    success is unclear if the judge doubts it. A policy's own test is final.
    """
    tool = parts.policy.tools[effect.call.name]
    if tool.succeeded or tool.failed:
        return effect
    if effect.error == UNCLEAR and not parts.tools.reconciler(effect.call.name):
        chance = await _chance_done(effect, case, run, parts)
        if chance is not None and chance >= _SURE:
            return effect.ended("executed", effect.result)
    if effect.status == "executed" and results.is_only_presumed(effect.result, effect.call):
        chance = await _chance_done(effect, case, run, parts)
        if chance is not None and chance <= _DOUBTFUL:
            return fates.unclear(effect, effect.result)
    return effect


async def _chance_done(effect: Effect, case: Case, run: Run, parts: Parts) -> float | None:
    """The chance that the effect's result reports it as done. None without a chat judge, or if that fails."""
    if not case.request.judge or case.request.only_act:
        return None
    result = Evidence(id="o1", text=effect.result, origin="tool", call=effect.call, write=True)
    asked = (
        "Did this call do all that it was for? An ordinary result, such as the changed record or a new id, means yes. "
        f"A refusal, a partial result, or work that still waits or runs means no. The call was to: {effect.description}"
    )
    question = Question(kind="holds", text=asked, evidence=(result.id,))
    no_dialogue = case.request.model_copy(update={"message": "", "dialogue": ()})
    try:
        if not isinstance(await run.provider(parts.judge), DraftReader):
            return None
        return (await consult("action", [question], no_dialogue, [result], run, parts)).answers.yes(question)
    except ProviderError:
        return None
