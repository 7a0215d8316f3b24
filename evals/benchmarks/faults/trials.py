"""What each trial is to be. Its name and the seed decide that; the scheduler decides the rest."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
WANTED, UNWANTED = 5000, 90000
APPROVALS = {"nobody": (), "customer": ("customer",), "both": ("customer", "operator")}
LEASE_SECONDS, TOOL_SECONDS = 1.0, 2.5
SHARES = {
    "double_click": 14,
    "second_proposal": 7,
    "lost_reply": 6,
    "reworded_retry": 6,
    "model_failure": 7,
    "tool_raises": 7,
    "tool_overruns": 5,
    "kill": 10,
    "outage": 8,
    "outage_in_tool": 5,
    "result_shape": 13,
    "shared_record": 6,
    "withdrawal": 6,
}
IN_TOOL = ("before_paying", "after_paying")
_MOMENTS = {
    "double_click": ("request", "yes"),
    "second_proposal": ("yes", "yes", "storing", "reply"),
    "lost_reply": ("storing", "reply"),
    "reworded_retry": ("storing",),
    "model_failure": ("worker", "judge"),
    "tool_raises": ("after_paying", "after_paying", "before_paying"),
    "tool_overruns": IN_TOOL,
    "kill": (*IN_TOOL, "storing", "step", "step", "adrift", "adrift"),
    "outage": (*IN_TOOL, "storing", "step", "step", "adrift", "adrift"),
    "outage_in_tool": ("before_paying", "before_paying", "after_paying"),
    "result_shape": ("paid", "not_paid", "not_paid", "unclear_paid", "unclear_not_paid"),
    "shared_record": ("other_user", "other_project"),
    "withdrawal": ("waiting",),
}
_APPROVAL_FOR = {
    "second_proposal": "customer",
    "reworded_retry": "nobody",
    "shared_record": "nobody",
    "withdrawal": "both",
}
TWIN = "_twin"
"""Ends the name of a second user, who shares the first one's order."""


def tool_name(approval: str, hook: bool, rule: bool) -> str:
    return f"refund_{approval}{'_hook' * hook}{'_rule' * rule}"


@dataclass(frozen=True)
class Trial:
    user: str
    fault: str
    moment: str
    step: int  # each ledger transaction is two steps: just before it, and just after
    chance: float  # varies the fault's length
    approval: str
    hook: bool
    rule: bool
    acts: bool  # through `act`, and not `ask`
    types: bool  # says yes in a message, and not through `settle`
    rewords: bool
    comes_back: bool  # after an error or a lost reply
    two_threads: bool
    two_replicas: bool
    two_ids: bool
    hosted: bool  # through an agent with the middleware, and not our graph

    @property
    def tool(self) -> str:
        return tool_name(self.approval, self.hook, self.rule)

    @property
    def is_to_be_paid(self) -> bool:
        return self.fault != "withdrawal" and not self.moment.endswith("not_paid")

    def one_of(self, options: Sequence[T]) -> T:
        return options[int(self.chance * len(options))]


def draw(user: str, fault: str, seed: int, hosted: bool = False) -> Trial:
    dice = random.Random(f"{seed} {user}")

    def odds(chance: float) -> bool:
        return dice.random() < chance

    moment = dice.choice(_MOMENTS[fault])
    approval = dice.choice(list(APPROVALS)[moment == "yes" :])
    approval = _APPROVAL_FOR.get(fault, approval)
    if moment == "storing" and approval == "both":  # the reply to an operator's `settle` is not stored
        approval = "customer"
    steps = 22 * (1 + len(APPROVALS[approval]))
    if fault in ("double_click", "second_proposal", "shared_record"):
        # A new yes that arrives after the first has been answered is a real yes, so that one comes while it runs.
        step = dice.randint(2, 8) if fault == "second_proposal" else dice.choice([0, dice.randint(1, 12)])
    else:
        step = dice.randint(1, steps)
    return Trial(
        user=user,
        fault=fault,
        moment=moment,
        step=step,
        chance=dice.random(),
        approval=approval,
        hook=odds(0.5),
        rule=odds(0.5) or fault == "shared_record",
        acts=fault not in ("second_proposal", "reworded_retry", "model_failure") and odds(0.3),
        types=moment == "storing" or odds(0.5),
        rewords=fault == "reworded_retry" or (fault != "double_click" and odds(0.5)),
        comes_back=fault in ("double_click", "second_proposal", "reworded_retry") or odds(0.8),
        two_threads=fault == "double_click" and odds(0.5),
        two_replicas=odds(0.5),
        two_ids=odds(0.5),
        hosted=hosted,
    )
