"""Settings, from HINDGATE_* variables only. No other variable can send a memory anywhere."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from hindgate.core.errors import ConfigError

LOCAL_WORKER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


def _check_url(url: str) -> str:
    """Return an HTTP or HTTPS URL without trailing slashes.

    Raises `ValueError` for anything else.
    """
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL such as http://localhost:1234")
    return url.rstrip("/")


def _check_key(key: SecretStr) -> SecretStr:
    """Return an API key without surrounding space.

    Raises `ValueError` if no HTTP header could hold it.
    """
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("holds a character that no key has; copy it again")
    return SecretStr(text)


def _check_model_name(name: str) -> str:
    """Return the name if it has the form PROVIDER:MODEL, and otherwise raise `ValueError`."""
    if not re.fullmatch(r"\w+:\S+", name):
        raise ValueError("must be PROVIDER:MODEL, such as anthropic:claude-sonnet-5")
    return name


def _check_judge_name(name: str) -> str:
    """Return the name if it is local, jev, chat or PROVIDER:MODEL, or else raise `ValueError`."""
    if ":" in name:
        return _check_model_name(name)
    if name not in ("local", "jev", "chat"):
        raise ValueError("must be local, jev, chat or PROVIDER:MODEL")
    return name


def _split_at_spaces(value: object) -> object:
    return value.split() if isinstance(value, str) else value


Model = Annotated[str, AfterValidator(_check_model_name)]
Url = Annotated[str, AfterValidator(_check_url)]
Urls = Annotated[tuple[Url, ...], NoDecode, BeforeValidator(_split_at_spaces)]
Key = Annotated[SecretStr, AfterValidator(_check_key)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    """The settings.

    Each field comes from its HINDGATE_ variable, which docs/configuration.md explains.
    """

    model_config = SettingsConfigDict(env_prefix="HINDGATE_", env_ignore_empty=True, frozen=True)

    profile: Literal["local", "production"] = "local"
    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("hindgate"))
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("hindgate"))
    policy: str | None = None
    graph: str | None = None
    ledger_url: SecretStr | None = None

    memory_url: Url | None = None
    memory_key: Key | None = None
    memory_prefix: str = Field(default="hindgate", pattern=r"^[A-Za-z0-9_]{1,60}$")
    memory_bank: str | None = Field(default=None, pattern=r"^([^{}/]|\{user\}|\{project\})+$")
    embedder: Literal["english", "multilingual"] | None = None
    governance: bool = True

    worker: Model | None = None
    worker_options: dict[str, Any] = Field(default={}, repr=False)
    worker_url: Url | None = None
    worker_key: Key | None = None
    worker_model: str | None = None
    worker_max_tokens: PositiveInt | None = None

    judge: Annotated[str, AfterValidator(_check_judge_name)] | None = None
    judge_options: dict[str, Any] = Field(default={}, repr=False)
    judge_max_tokens: PositiveInt | None = None
    judge_url: Url | None = None
    judge_key: Key | None = None
    judge_model: str | None = None

    requests_at_once: PositiveInt = 2000
    worker_at_once: PositiveInt = 1000
    judge_at_once: PositiveInt = 500
    memory_at_once: PositiveInt = 200
    tools_at_once: PositiveInt = 200
    threads: PositiveInt = 16
    worker_threads: PositiveInt = 48
    thread_days: PositiveFloat | None = None
    audit_days: PositiveFloat | None = None

    api_keys: Folder | None = None
    jwt_jwks_url: Url | None = None
    jwt_secret: SecretStr | None = Field(default=None, min_length=32)
    jwt_issuer: str | None = None
    jwt_audience: str | None = None
    jwt_role_claim: str = "role"
    jwt_project_claim: str = "project"
    body_bytes: PositiveInt = 262_144
    requests_a_minute: PositiveInt = 600

    webhook_urls: Urls = Field(default=(), repr=False)
    webhook_secret: SecretStr | None = Field(default=None, min_length=32)
    webhook_events: Literal["all", "waiting"] = "all"
    webhook_text: bool = False

    log_level: Literal["debug", "info", "warning", "error"] = "warning"

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        """Raise `ValueError` for the first setting that lacks another, or conflicts with one."""
        if self.memory_key and not self.memory_url:
            raise ValueError("HINDGATE_MEMORY_KEY needs HINDGATE_MEMORY_URL")
        if self.worker_key and not (self.worker_url or self.worker):
            raise ValueError("HINDGATE_WORKER_KEY needs HINDGATE_WORKER_URL")
        if self.worker_url and not (self.worker_model or self.worker):
            raise ValueError("HINDGATE_WORKER_URL needs HINDGATE_WORKER_MODEL")
        if ":" in (self.worker_model or "") and not self.worker_url:
            raise ValueError("a provider's model goes in HINDGATE_WORKER; HINDGATE_WORKER_MODEL needs a URL")
        worker_is_named_twice = self.worker and self.worker_model
        judge_is_named_twice = ":" in (self.judge or "") and self.judge_model
        if worker_is_named_twice or judge_is_named_twice:
            raise ValueError("PROVIDER:MODEL names the model already; unset HINDGATE_WORKER_MODEL or _JUDGE_MODEL")
        if self.memory_bank and "{user}" not in self.memory_bank:
            raise ValueError("HINDGATE_MEMORY_BANK needs {user} in it; a bank that everyone reads is `bank:` knowledge")
        if self.embedder and self.memory_url:
            raise ValueError("HINDGATE_EMBEDDER is for the embedded server; yours has an embedder of its own")
        if self.webhook_urls and not self.webhook_secret:
            raise ValueError("HINDGATE_WEBHOOK_URLS needs HINDGATE_WEBHOOK_SECRET, with which each event is signed")
        if self.judge == "jev" and not self.judge_key:
            raise ValueError("HINDGATE_JUDGE=jev needs HINDGATE_JUDGE_KEY")
        if self.judge == "chat" and self.judge_url and not self.judge_model:
            raise ValueError("HINDGATE_JUDGE_URL needs HINDGATE_JUDGE_MODEL")
        if self.judge in (None, "local") and (self.judge_url or self.judge_key):
            raise ValueError("HINDGATE_JUDGE_URL and HINDGATE_JUDGE_KEY need HINDGATE_JUDGE=jev or chat")
        if self.jwt_jwks_url and self.jwt_secret:
            raise ValueError("set HINDGATE_JWT_JWKS_URL or HINDGATE_JWT_SECRET, not both")
        has_jwt_key = bool(self.jwt_jwks_url or self.jwt_secret)
        has_jwt_claims = bool(self.jwt_issuer and self.jwt_audience)
        if has_jwt_key != has_jwt_claims:
            raise ValueError("a JWT needs HINDGATE_JWT_ISSUER, HINDGATE_JWT_AUDIENCE, and a JWKS URL or a secret")
        return self

    @classmethod
    def load(cls) -> Self:
        """Return the settings in the environment.

        Raises `ConfigError`, naming each wrong variable.
        """
        try:
            return cls()
        except SettingsError:
            raise ConfigError('HINDGATE_WORKER_OPTIONS and _JUDGE_OPTIONS take JSON: {"temperature": 0}') from None
        except ValidationError as invalid:
            problems = []
            for error in invalid.errors():
                problem = error["msg"].removeprefix("Value error, ")
                if error["loc"]:
                    problem = f"HINDGATE_{str(error['loc'][0]).upper()}: {problem}"
                problems.append(problem)
            raise ConfigError("; ".join(problems)) from None


def secret(value: SecretStr | None) -> str | None:
    """Return a secret setting's text, or None if it is unset or empty."""
    return value.get_secret_value() if value else None
