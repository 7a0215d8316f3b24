"""Who a caller is, which scope they may use, and how much of an error they may read."""

from typing import Literal

import structlog

from hindgate.core import Actor, ConfigError, HindgateError, OverloadedError, ProviderError, Scope
from hindgate.core.values import Frozen, Name, parse

log = structlog.get_logger()


class UnauthenticatedError(HindgateError):
    """No token, or one that cannot be verified."""


class ForbiddenError(HindgateError):
    """The caller's role does not allow this."""


class Identity(Frozen):
    """A verified caller: their name, their project and their role."""

    name: Name
    project: Name = "default"
    role: Literal["user", "operator"] = "user"

    @property
    def is_operator(self) -> bool:
        return self.role == "operator"

    @property
    def actor(self) -> Actor:
        """The caller as the one who decides a review."""
        return Actor(name=self.name, role=self.role)

    def scope(self, user: str | None = None, project: str | None = None) -> Scope:
        """Return the scope of this user and project, which default to the caller's own.

        Raises:
            ForbiddenError: The scope is someone else's, and the caller is not an operator.
        """
        fields = {"user": user or self.name, "project": project or self.project}
        scope = parse(Scope, fields, "scope")
        is_own_scope = scope.user == self.name and scope.project == self.project
        if not self.is_operator and not is_own_scope:
            raise ForbiddenError("your scope comes from your token; leave user and project out")
        return scope


LOCAL = Identity(name="local", role="operator")
"""Whoever calls from this machine while no auth is configured."""


def public_message(error: Exception, caller: Identity | None) -> str:
    """Return what the caller may be told of an error, and log it unless it is the caller's fault.

    A provider's address and our settings are shown only to operators, and an unexpected error to
    nobody. A `caller` of None is not known, and is treated as a user.
    """
    if not isinstance(error, HindgateError):
        log.error("request_crashed", error=type(error).__name__)
        return "the service failed; nothing was released"
    if not isinstance(error, ProviderError | ConfigError):
        return str(error)

    log.warning("request_failed", error=str(error))
    if caller is not None and caller.is_operator:
        return str(error)
    if isinstance(error, OverloadedError):
        return "the service is busy; nothing was done, so try again soon"
    failed_part = getattr(error, "provider", "service")
    return f"the {failed_part} failed; nothing was released, so try again"
