"""The base of every value, and who a request is for."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from hindgate.core.errors import InputError


class Frozen(BaseModel):
    """An immutable value. Checkpoints name these classes by module, so they never move."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: object, what: str, error: type[InputError] = InputError) -> Model:
    """Validate `data` as a `model`, or raise an `error` about `what` that names wrong fields but not their values."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        raise error(f"{what}: {explain(invalid)}") from None


def explain(invalid: ValidationError) -> str:
    problems = []
    for each in invalid.errors()[:5]:
        field = ".".join(str(part) for part in each["loc"])
        problem = "unknown key" if each["type"] == "extra_forbidden" else each["msg"]
        problems.append(f"{field}: " * bool(field) + problem.removeprefix("Value error, "))
    return "; ".join(problems)


def digest(*parts: object) -> str:
    """A SHA-256 of the parts as canonical JSON, so that ("a:b", "c") and ("a", "b:c") differ."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def storable(text: str) -> str:
    """Refuse what PostgreSQL and UTF-8 cannot hold."""
    if "\0" in text or (not text.isascii() and any(unicodedata.category(c) == "Cs" for c in text)):
        raise ValueError("holds a NUL or a byte that is not text; save it as UTF-8")
    return text


def _named(name: str) -> str:
    if not name.strip():
        raise ValueError("must not be blank")
    return storable(name)


def _worded(text: str) -> str:
    if not any(character.isalnum() for character in text):
        raise ValueError("has no words; write at least one")
    return storable(text.strip())


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999") from None


Name = Annotated[str, Field(max_length=200), AfterValidator(_named)]
Words = Annotated[str, AfterValidator(_worded)]
Time = Annotated[datetime, AfterValidator(_in_utc)]
Probability = Annotated[float, Field(ge=0, le=1)]
Json = Mapping[str, Any]


class Scope(Frozen):
    """Whose memory and records a request may touch. It comes from calling code, never from a model."""

    user: Name
    project: Name = "default"

    @property
    def key(self) -> str:
        """An id that no other user and project share. It names the scope's memory bank."""
        return digest(self.user, self.project)[:40]


class Actor(Frozen):
    """Who settles a review: the customer (`user`), or one of your staff (`operator`)."""

    name: Name
    role: Literal["user", "operator"] = "user"


class Turn(Frozen):
    """One message of the dialogue."""

    role: Literal["user", "assistant"]
    text: str
