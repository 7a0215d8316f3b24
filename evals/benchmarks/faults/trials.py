"""The settings of each trial, which its user's name and the seed decide.

The scheduler decides the rest, so the same trial need not go the same way twice.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
WANTED_CENTS = 5000  # the refund that the customer asks for
SHIPPING_CENTS = 700  # a second refund that the customer asks for, in a trial with a batch
UNWANTED_CENTS = 90000  # a second refund, which the worker may propose unasked
APPROVALS = {"nobody": (), "customer": ("customer",), "both": ("customer", "operator")}
LEASE_SECONDS = 1.0
TOOL_SECONDS = 2.5
_STEPS_PER_REQUEST = 22
# The percentage of a run's faults that each kind gets.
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
# Where or how each kind of fault can strike. A moment listed twice is drawn twice as often.
_MOMENTS = {
    "double_click": ("request", "yes"),
    "second_proposal": ("yes", "yes", "storing", "reply"),
    "lost_reply": ("storing", "reply"),
    "reworded_retry": ("storing",),
    "model_failure": ("worker", "judge"),
    "tool_raises": ("after_paying", "after_paying", "before_paying"),
    "tool_overruns": IN_TOOL,
    "kill": (*IN_TOOL, "storing", "step", "step", "adrift", "adrift", "between_writes", "between_writes"),
    "outage": (*IN_TOOL, "storing", "step", "step", "adrift", "adrift", "between_writes"),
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
_BATCH_FAULTS = ("kill", "outage", "lost_reply", "model_failure", "tool_raises", "tool_overruns")
TWIN_SUFFIX = "_twin"
"""Ends the name of a second user, who shares the first one's order."""


def tool_name(approval: str, hook: bool, rule: bool) -> str:
    """Return the name of a variant of the refund tool, such as "refund_customer_hook_rule"."""
    name = f"refund_{approval}"
    if hook:
        name += "_hook"
    if rule:
        name += "_rule"
    return name


@dataclass(frozen=True)
class Trial:
    """One customer's attempt to get a refund, and the fault that it meets.

    Attributes:
        moment: Where or how the fault strikes.
        step: The step at which it strikes. Each ledger transaction is two steps: just before it,
            and just after.
        chance: A number from 0 to 1 that varies the fault's length and picks sample texts.
        approval: Who must approve the refund, as a key of `APPROVALS`.
        hook: The tool has a `reconcile` hook.
        rule: The policy denies a refund that the record shows as paid.
        acts: The request goes through `act`, and not `ask`.
        types: The customer says yes in a message, and not through `settle`.
        rewords: The worker gives a new reason each time that it proposes the refund.
        comes_back: The customer tries again after an error or a lost reply.
        two_threads: A double click's requests are on different threads.
        two_replicas: A second click or try goes to the other replica.
        two_ids: A double click's requests have different request ids.
        batch: The customer wants two refunds, which the worker proposes in one message.
        hosted: The agent is a host with the middleware, and not our graph.
    """

    user: str
    fault: str
    moment: str
    step: int
    chance: float
    approval: str
    hook: bool
    rule: bool
    acts: bool
    types: bool
    rewords: bool
    comes_back: bool
    two_threads: bool
    two_replicas: bool
    two_ids: bool
    batch: bool
    hosted: bool

    @property
    def tool(self) -> str:
        return tool_name(self.approval, self.hook, self.rule)

    @property
    def wanted_amounts(self) -> tuple[int, ...]:
        """The cents of each refund that the customer asks for."""
        return (WANTED_CENTS, SHIPPING_CENTS) if self.batch else (WANTED_CENTS,)

    @property
    def is_to_be_paid(self) -> bool:
        """Whether the customer should end up with the refund, if the gate does its job."""
        return self.fault != "withdrawal" and not self.moment.endswith("not_paid")

    def pick(self, options: Sequence[T]) -> T:
        """Return one of the options, always the same one for this trial."""
        return options[int(self.chance * len(options))]


def draw(user: str, fault: str, seed: int, hosted: bool = False) -> Trial:
    """Return a trial of this kind of fault, with random settings that `seed` and `user` fix.

    With `hosted`, it tests an agent that has the middleware, in place of hindgate's own graph.
    """
    rng = random.Random(f"{seed} {user}")

    def happens(chance: float) -> bool:
        return rng.random() < chance

    moment = rng.choice(_MOMENTS[fault])
    approvals = list(APPROVALS)
    if moment == "yes":
        approvals.remove("nobody")
    approval = rng.choice(approvals)
    approval = _APPROVAL_FOR.get(fault, approval)
    if moment == "storing" and approval == "both":
        # The reply to an operator's `settle` is not stored.
        approval = "customer"
    batch = moment == "between_writes" or (fault in _BATCH_FAULTS and happens(0.25))
    if batch and approval == "nobody":
        approval = "customer"
    if fault == "second_proposal":
        # A new yes after the first has been answered is a real yes, so it must come sooner.
        step = rng.randint(2, 8)
    elif fault in ("double_click", "shared_record"):
        step = rng.choice([0, rng.randint(1, 12)])
    else:
        requests = 1 + len(APPROVALS[approval])
        step = rng.randint(1, _STEPS_PER_REQUEST * (requests + batch))
    return Trial(
        user=user,
        fault=fault,
        moment=moment,
        step=step,
        chance=rng.random(),
        approval=approval,
        hook=happens(0.5),
        rule=happens(0.5) or fault == "shared_record",
        acts=fault not in ("second_proposal", "reworded_retry", "model_failure") and not batch and happens(0.3),
        types=moment == "storing" or happens(0.5),
        rewords=fault == "reworded_retry" or (fault != "double_click" and happens(0.5)),
        comes_back=fault in ("double_click", "second_proposal", "reworded_retry") or happens(0.8),
        two_threads=fault == "double_click" and happens(0.5),
        two_replicas=happens(0.5),
        two_ids=happens(0.5),
        batch=batch,
        hosted=hosted,
    )
