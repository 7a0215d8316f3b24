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


def read_context(hosts_context: object, **fixed_fields: object) -> Context:
    """Return a request's `Context`: the user and project in the host's context, with `fixed_fields`.

    Raises:
        ConfigError: The host's context has no `user`.
    """
    scope = inputs.scope_in(hosts_context)
    if "user" not in scope:
        raise ConfigError(_NO_SCOPE)
    return inputs.check_not_reserved(parse(Context, {**scope, **fixed_fields}, "the agent's context"))


def check_tools(names: Iterable[str], policy: Policy) -> None:
    """Raise `ConfigError` if the policy has no entry for one of these tools."""
    if unlisted := [name for name in names if name not in policy.tools]:
        tables = ", ".join(f"[tools.{name}]" for name in unlisted)
        fix = f"add {tables} to its file, with `read_only = true` under each that changes nothing"
        raise ConfigError(f"the policy has no entry for {', '.join(unlisted)}; {fix}, or pass actions=False")


def adapt_policy(policy: Policy, agent: str, *, citation_marks: bool, checks_calls: bool) -> Policy:
    """Return the policy as the middleware applies it.

    A tool's result may be as long as a whole conversation, since the host's model reads all of it.
    Calls that are not checked are not limited. If the policy has no role for `agent`, that gets the
    policy's first.
    """
    limits = {"tool_result_chars": max(policy.limits.tool_result_chars, policy.limits.conversation_chars)}
    if not checks_calls:
        limits["tool_calls"] = _UNLIMITED
    first_role = next(iter(policy.agents.values()))
    # `model_copy` would keep the cached version.
    tables = {name: getattr(policy, name) for name in Policy.model_fields}
    tables["limits"] = policy.limits.model_copy(update=limits)
    tables["wording"] = policy.wording.model_copy(update={"citation_marks": citation_marks})
    tables["agents"] = {agent: first_role, **policy.agents}
    return Policy.model_construct(**tables)


class NoMemory:
    """A `Memory` that is switched off. It has nothing to browse or forget, and any other use raises."""

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ConfigError("this agent has no memory; pass HindgateMiddleware another value than memory=False")

    recall = listing = neighbours = retain = _refuse

    def browse(self, *_: object, **__: object) -> tuple[()]:
        return ()

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        return False
