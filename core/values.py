"""The base class and field types of hindgate's values, and who a request is for."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from hindgate.core.errors import InputError

_MOST_PROBLEMS = 5


class Frozen(BaseModel):
    """An immutable value. Checkpoints name these classes by module, so they never move."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: object, what: str, error: type[InputError] = InputError) -> Model:
    """Return `data` validated as a `model`, or raise `error`.

    The error's message starts with `what`, and names the wrong fields but not their values.
    """
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        raise error(f"{what}: {explain(invalid)}") from None


def explain(invalid: ValidationError) -> str:
    """Return pydantic's first few complaints in one line.

    For example: "user: must not be blank; x: unknown key".
    """
    problems = []
    for error in invalid.errors()[:_MOST_PROBLEMS]:
        field = ".".join(str(part) for part in error["loc"])
        problem = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
        problem = problem.removeprefix("Value error, ")
        problems.append(f"{field}: {problem}" if field else problem)
    return "; ".join(problems)


def digest(*parts: object) -> str:
    """Return the SHA-256 of the parts as canonical JSON.

    So ("a:b", "c") and ("a", "b:c") differ.
    """
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def storable(text: str) -> str:
    """Return the text unchanged. Raises `ValueError` if PostgreSQL or UTF-8 cannot hold it."""
    if "\0" in text or _has_surrogate(text):
        raise ValueError("holds a NUL or a byte that is not text; save it as UTF-8")
    return text


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and any(unicodedata.category(character) == "Cs" for character in text)


def _check_name(name: str) -> str:
    """Return a name unchanged. Raises `ValueError` if it is blank or cannot be stored."""
    if not name.strip():
        raise ValueError("must not be blank")
    return storable(name)


def _check_words(text: str) -> str:
    """Return a text, stripped.

    Raises `ValueError` if it has no letter or digit, or cannot be stored.
    """
    if not any(character.isalnum() for character in text):
        raise ValueError("has no words; write at least one")
    return storable(text.strip())


def _in_utc(moment: datetime) -> datetime:
    """Return a time in UTC. One with no zone is taken to be in UTC already.

    Raises `ValueError` if it would then fall outside the calendar.
    """
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999") from None


Name = Annotated[str, Field(max_length=200), AfterValidator(_check_name)]
Words = Annotated[str, AfterValidator(_check_words)]
Time = Annotated[datetime, AfterValidator(_in_utc)]
Probability = Annotated[float, Field(ge=0, le=1)]
Json = Mapping[str, Any]


class Scope(Frozen):
    """Whose memory and records a request may touch.

    It comes from calling code, never from a model.
    """

    user: Name
    project: Name = "default"

    @property
    def key(self) -> str:
        """Return an id that no other user and project share. By default it names their bank."""
        return digest(self.user, self.project)[:40]


class Actor(Frozen):
    """Who settles a review: the customer (`user`), or one of your staff (`operator`)."""

    name: Name
    role: Literal["user", "operator"] = "user"


class Turn(Frozen):
    """One message of the dialogue."""

    role: Literal["user", "assistant"]
    text: str
