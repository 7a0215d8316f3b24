"""What the middleware needs of its host, and the error that names whatever is missing."""

from collections.abc import Iterable
from typing import NoReturn

from hindgate.core.case import Context
from hindgate.core.errors import ConfigError
from hindgate.core.values import Scope, parse
from hindgate.graph import inputs
from hindgate.policies.policy import Policy

_UNLIMITED = 10_000
NO_CHECKPOINTER = (
    "HindgateMiddleware needs a checkpointer, so that a confirmation or a review can be answered later; pass"
    ' create_agent(..., checkpointer=InMemorySaver()), and invoke with {"configurable": {"thread_id": ...}}'
)
_NO_SCOPE = (
    "HindgateMiddleware needs to know who is asking; give create_agent a context_schema with a `user` field, and"
    ' invoke with context=MyContext(user="alice")'
)


def context_in(context: object, **fixed: object) -> Context:
    if "user" not in (scope := inputs.scope_in(context)):
        raise ConfigError(_NO_SCOPE)
    return inputs.unreserved(parse(Context, {**scope, **fixed}, "the agent's context"))


def check_tools(names: Iterable[str], policy: Policy) -> None:
    if unlisted := [name for name in names if name not in policy.tools]:
        tables = ", ".join(f"[tools.{name}]" for name in unlisted)
        fix = f"add {tables} to its file, with `read_only = true` under each that changes nothing"
        raise ConfigError(f"the policy has no entry for {', '.join(unlisted)}; {fix}, or pass actions=False")


def fitted(policy: Policy, agent: str, citation_marks: bool, gates_calls: bool) -> Policy:
    """The host's model reads a result whole, so the gate does too."""
    limits = {"tool_result_chars": max(policy.limits.tool_result_chars, policy.limits.conversation_chars)}
    tables = {name: getattr(policy, name) for name in Policy.model_fields}  # a copy would keep the cached version
    tables["limits"] = policy.limits.model_copy(update=limits | ({} if gates_calls else {"tool_calls": _UNLIMITED}))
    tables["wording"] = policy.wording.model_copy(update={"citation_marks": citation_marks})
    tables["agents"] = {agent: next(iter(policy.agents.values())), **policy.agents}
    return Policy.model_construct(**tables)


class NoMemory:
    """Stands in for a memory that is switched off."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ConfigError("this agent has no memory; pass HindgateMiddleware another value than memory=False")

    recall = listing = neighbours = retain = _refuse

    def browse(self, *_: object, **__: object) -> tuple[()]:
        return ()

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        return False
