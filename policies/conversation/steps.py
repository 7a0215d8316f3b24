"""Cuts a conversation into steps, and merges two versions of it so that nothing stands twice.

A spoken message is one that the customer wrote or was sent. Traffic is the tool calls and results
between those. A step is one spoken message with the traffic that came before it.
"""

import difflib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hindgate.core.conversation import Message
from hindgate.core.text.sentences import uncited


class Step(NamedTuple):
    """A message that the customer wrote or was sent, with the tool calls and results before it."""

    traffic: Sequence[Message]
    spoken: Message


def split_into_steps(messages: Sequence[Message]) -> tuple[list[Step], list[Message]]:
    """Return a conversation's steps, and the tool calls and results that follow the last of them.

    System messages are left out.
    """
    steps = []
    traffic: list[Message] = []
    for message in messages:
        if message.spoken:
            steps.append(Step(traffic, message))
            traffic = []
        elif message.role != "system":
            traffic.append(message)
    return steps, traffic


def flatten_steps(steps: Iterable[Step]) -> list[Message]:
    """Return all the messages of the steps, in order."""
    return [message for step in steps for message in (*step.traffic, step.spoken)]


def reword_step(step: Step, message: Message) -> Step:
    """Return the step with `message` as its spoken message, unless that already says the same.

    This is how a caller's edit of a message replaces the thread's copy.
    """
    if _comparable_form(step.spoken) == _comparable_form(message):
        return step
    return Step(step.traffic, message)


def merge_steps(kept_steps: Sequence[Step], sent_steps: Sequence[Step]) -> list[Step]:
    """Return a thread's steps merged with those that a caller has sent, with each step once.

    The two are lined up by speaker and text. Where they differ only in the agent's words, the
    caller's stand, since a caller may show its own words in place of a reply of ours.
    """
    kept_forms = [_comparable_form(step.spoken) for step in kept_steps]
    sent_forms = [_comparable_form(step.spoken) for step in sent_steps]
    matcher = difflib.SequenceMatcher(None, kept_forms, sent_forms, autojunk=False)
    kept_ids = {step.spoken.id for step in kept_steps}
    merged = []
    for _operation, kept_start, kept_end, sent_start, sent_end in matcher.get_opcodes():
        kept_run = kept_steps[kept_start:kept_end]
        sent_run = sent_steps[sent_start:sent_end]
        if len(kept_run) == len(sent_run) and all(map(_are_the_same_step, kept_run, sent_run)):
            for kept, sent in zip(kept_run, sent_run, strict=True):
                step = Step(merge_traffic(kept.traffic, sent.traffic), kept.spoken)
                merged.append(reword_step(step, sent.spoken))
        else:
            merged += kept_run
            merged += [step for step in sent_run if step.spoken.id not in kept_ids]
    return merged


def merge_traffic(kept_traffic: Sequence[Message], sent_traffic: Sequence[Message]) -> list[Message]:
    """Return a thread's tool calls and results, followed by those that a caller has sent.

    A call that is sent again replaces the thread's copy, since the caller knows its latest result.
    """
    sent_calls = [(message.call_ids, message.calls) for message in sent_traffic if message.calls]
    merged = []
    for group in group_with_results(kept_traffic):
        if (group[0].call_ids, group[0].calls) not in sent_calls:
            merged += group
    return [*merged, *sent_traffic]


def group_with_results(messages: Sequence[Message]) -> list[list[Message]]:
    """Return the messages in groups, each of one message and the tool results that follow it."""
    groups: list[list[Message]] = []
    for message in messages:
        if message.role == "tool" and groups:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def _comparable_form(message: Message) -> tuple[str, str]:
    """Return a message's role and its text without citations, by which a copy is recognised."""
    return message.role, uncited(message.text)


def _are_the_same_step(one: Step, other: Step) -> bool:
    """Return whether two steps at the same place say the same, or are both the agent's replies."""
    if _comparable_form(one.spoken) == _comparable_form(other.spoken):
        return True
    return one.spoken.role == other.spoken.role == "assistant"
