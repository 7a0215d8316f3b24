"""The parts of a drafted policy, before they are written as TOML."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from hindgate.evals.drafting import field_paths
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.policy import ActionRule

Kind = Literal["write", "read", "handover"]
"""What a tool seems to do: change something, change nothing, or only hand over to a person."""


@dataclass(frozen=True)
class ToolDraft:
    """What is drafted for one tool.

    Attributes:
        kind: It only leads to suggestions. The file takes the tool for a write.
        owners: The fields that must name the signed-in user, in CEL, such as "record.customer_id".
        doubted_owners: Those that only a name points to, as where the model saw no owner.
    """

    kind: Kind
    describe: str
    record: RecordTable | None = None
    owners: tuple[str, ...] = ()
    doubted_owners: tuple[str, ...] = ()

    def without_idle_record(self) -> "ToolDraft":
        """Return the draft, less its record if it is a read whose owner is not in that. It would be read twice."""
        is_needed = self.kind != "read" or any(map(field_paths.is_in_record, self.owners))
        return self if is_needed else replace(self, record=None)


@dataclass(frozen=True)
class RuleDraft:
    """A rule that loads.

    Attributes:
        sentences: The sentences of the system prompt that it enforces.
        is_a_guess: Whether it checks ownership by a field that no schema or log shows, or that the
            model doubts.
    """

    rule: ActionRule
    sentences: tuple[str, ...] = ()
    is_a_guess: bool = False


@dataclass(frozen=True)
class Draft:
    """A whole drafted policy.

    Attributes:
        uncovered: The sentences of the system prompt that no rule enforces.
        left_out: Each thing that the model drafted and that could not be used, with the cause.
    """

    tools: Mapping[str, ToolDraft]
    rules: Sequence[RuleDraft]
    uncovered: Sequence[str]
    left_out: Sequence[str]


def free_name(name: str, rules: Sequence[RuleDraft]) -> str:
    """Return a name for one more rule, with a number after it if one of `rules` has it."""
    taken = {draft.rule.name for draft in rules}
    return f"{name}_{len(rules) + 1}" if name in taken else name


def one_line(text: str) -> str:
    """Return a text with a space in place of each line break or other control character."""
    return "".join(character if character.isprintable() else " " for character in text).strip()
