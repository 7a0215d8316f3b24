"""Finds which sentences of a system prompt a rule quotes, and which no rule does."""

import re
from collections.abc import Sequence

from hindgate.core.text import quotations
from hindgate.core.text.sentences import sentence_spans, sentences
from hindgate.evals.drafting.draft import RuleDraft

_SHORTEST_EXCERPT = 20  # characters; less could be found in a sentence that says something else
# The break after a long line that stops in mid-sentence, where the next goes on in lower case.
_WRAP = re.compile(r"(?<=.{40}[\w,;)])[ \t]*\n[ \t]*(?=[a-z])")


def _unwrapped(prompt: str) -> str:
    """Return a prompt without the line breaks that only wrap a sentence."""
    return _WRAP.sub(" ", prompt)


def quoted_by(quote: str, prompt: str) -> tuple[str, ...]:
    """Return the whole sentences of the prompt that a quotation is from, or () if it is from none."""
    prompt = _unwrapped(prompt)
    passage = quote if quote.strip() and quote in prompt else quotations.find(quote, prompt)
    if passage is None:
        return ()
    quoted: list[str] = []
    position = 0
    for part in [passage] if passage in prompt else passage.split(" ... "):
        part_start = prompt.index(part, position)
        position = part_start + len(part)
        quoted += [prompt[start:end] for start, end in sentence_spans(prompt) if start < position and part_start < end]
    is_most_of_them = 2 * len(passage) > len("".join(quoted))
    return tuple(dict.fromkeys(quoted)) if is_most_of_them or len(passage) >= _SHORTEST_EXCERPT else ()


def uncovered(prompt: str, rules: Sequence[RuleDraft]) -> list[str]:
    """Return the sentences of the prompt that no rule stands under. Markdown headings are left out."""
    covered = {sentence for draft in rules for sentence in draft.sentences}
    in_prompt = sentences(_unwrapped(prompt))
    return [sentence for sentence in in_prompt if sentence not in covered and not sentence.startswith("#")]
