"""hindgate's errors. Each message names the cause and the fix, and holds no memory text."""


class HindgateError(Exception):
    """The root of all hindgate errors."""


# The built-in bases matter: the LangGraph server hides the message of any other kind of error.
class InputError(HindgateError, ValueError):
    """The caller's message, file, argument or decision cannot be used. Nothing was changed."""


class ConfigError(InputError):
    """A setting or the policy file is wrong."""


class NotFoundError(InputError):
    """The named thing does not exist, or belongs to another scope."""


class ConflictError(InputError):
    """The request came too late or at the wrong time: a busy thread, a settled review."""


class ProviderError(HindgateError, RuntimeError):
    """Something outside failed, timed out or replied with nonsense. No draft was released.

    Attributes:
        provider: The part that failed, such as "worker", "judge" or "ledger".
        problem: What went wrong with it.
    """

    def __init__(self, provider: str, problem: str) -> None:
        super().__init__(provider, problem)
        self.provider = provider
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.provider}: {self.problem}"


class OverloadedError(ProviderError):
    """The graph has all the requests that it takes at once. Nothing was done: try again later."""
