"""Who is calling, from an API key or a JWT. The service and the LangGraph server share this."""

import functools
import hashlib
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import structlog
from filelock import FileLock

from hindgate.core import Actor, ConfigError, HindgateError, OverloadedError, ProviderError, Scope
from hindgate.core.values import Frozen, Name, parse
from hindgate.wiring.settings import Settings, secret

log = structlog.get_logger()

_PUBLIC_KEY_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_KEY_PREFIX = "hg_"
_ROLE_CLAIMS = ("realm_access.roles", "cognito:groups", "roles", "groups")


class UnauthenticatedError(HindgateError):
    """No token, or one that cannot be verified."""


class ForbiddenError(HindgateError):
    """The caller's role does not allow this."""


class Identity(Frozen):
    name: Name
    project: Name = "default"
    role: Literal["user", "operator"] = "user"

    @property
    def actor(self) -> Actor:
        return Actor(name=self.name, role=self.role)

    def scope(self, user: str | None = None, project: str | None = None) -> Scope:
        """An operator may name any scope. A user has the one in their token."""
        named = parse(Scope, {"user": user or self.name, "project": project or self.project}, "scope")
        if self.role != "operator" and (named.user, named.project) != (self.name, self.project):
            raise ForbiddenError("your scope comes from your token; leave user and project out")
        return named


LOCAL = Identity(name="local", role="operator")
"""Whoever calls from this machine while no auth is configured."""


def public_message(error: Exception, caller: Identity | None) -> str:
    """A provider's address and our settings are for operators and the log."""
    if not isinstance(error, HindgateError):
        log.error("request_crashed", error=type(error).__name__)
        return "the service failed; nothing was released"
    if isinstance(error, ProviderError | ConfigError):
        log.warning("request_failed", error=str(error))
        if caller is None or caller.role != "operator":
            if isinstance(error, OverloadedError):
                return "the service is busy; nothing was done, so try again soon"
            return f"the {getattr(error, 'provider', 'service')} failed; nothing was released, so try again"
    return str(error)


class KeyFile(Frozen):
    """Identities by the SHA-256 of their key. The keys themselves are shown once, and never stored."""

    format: Literal[1] = 1
    keys: dict[str, Identity] = {}


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def read_keys(path: Path) -> KeyFile:
    try:
        written = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "not JSON"
        raise ConfigError(f"cannot read the key file {path} ({why}); `hindgate keys add` makes one") from None
    return parse(KeyFile, written, f"the key file {path}", ConfigError)


def change_keys(path: Path, add: Identity | None = None, remove: str | None = None) -> tuple[str, int]:
    """The new key, if one was added, and how many were removed."""
    key = _KEY_PREFIX + secrets.token_urlsafe(32) if add else ""
    with FileLock(f"{path}.lock"):
        before = read_keys(path).keys if path.exists() else {}
        kept = {hashed: identity for hashed, identity in before.items() if identity.name != remove}
        partial = path.with_name(f"{path.name}.partial")
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(KeyFile(keys=kept | ({_hashed(key): add} if add else {})).model_dump_json(indent=2))
        partial.replace(path)
    return key, len(before) - len(kept)


def _claim(claims: Any, name: str) -> Any:
    """By its whole name, which may be a URL, or else by a path such as `realm_access.roles`."""
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    outer, dot, inner = name.partition(".")
    return _claim(claims.get(outer), inner) if dot else None


def _project(claim: Any) -> Any:
    """Return the project that a token names. Providers write a tenant's id as a number too, and null for none."""
    if claim is None:
        return "default"
    return str(claim) if type(claim) is int else claim


@functools.cache
def _warn_of_roles(claim: str) -> None:
    log.warning("roles_not_read", fix=f"tokens have their roles elsewhere; set HINDGATE_JWT_ROLE_CLAIM={claim}")


class Verifier:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.uses_jwt = bool(settings.jwt_jwks_url or settings.jwt_secret)
        self.configured = self.uses_jwt or settings.api_keys is not None
        if settings.profile == "production" and not self.configured:
            raise ConfigError("the production profile needs auth; set HINDGATE_API_KEYS or HINDGATE_JWT_JWKS_URL")
        self._keys: tuple[object, KeyFile] | None = None
        if settings.api_keys:
            self._known_keys()
        if self.uses_jwt:
            try:
                from hindgate.app.auth.signing_keys import SigningKeys
            except ImportError:
                raise ConfigError("verifying a JWT needs an extra: install hindgate[serve]") from None
            self._jwks = SigningKeys(settings.jwt_jwks_url) if settings.jwt_jwks_url else None

    def _known_keys(self) -> dict[str, Identity]:
        """Read again when the file changes, so that removing a key needs no restart."""
        if (path := self._settings.api_keys) is None:
            return {}
        stat = path.stat() if path.exists() else None
        changed = stat and (stat.st_mtime_ns, stat.st_ino, stat.st_size)  # two writes can share a clock tick
        if self._keys is None or self._keys[0] != changed:
            self._keys = changed, read_keys(path)
        return self._keys[1].keys

    def verify(self, headers: Mapping[str, str]) -> Identity:
        """From a request's headers, of which LangGraph's clients use X-Api-Key. It may block, to fetch signing keys."""
        given = headers.get("authorization") or f"Bearer {headers.get('x-api-key', '')}"
        scheme, _, token = given.strip().partition(" ")
        if scheme.lower() != "bearer" or not (token := token.strip()):
            raise UnauthenticatedError("send your token as `Authorization: Bearer TOKEN`")
        if identity := self._known_keys().get(_hashed(token)):
            return identity
        if self.uses_jwt and not token.startswith(_KEY_PREFIX):
            return self._from_jwt(token)
        raise UnauthenticatedError("the key is not known")

    def _from_jwt(self, token: str) -> Identity:
        import jwt

        settings = self._settings
        try:
            key: Any = self._jwks.key_for(token).key if self._jwks else secret(settings.jwt_secret)
            claims = jwt.decode(
                token,
                key,
                algorithms=_PUBLIC_KEY_ALGORITHMS if self._jwks else ["HS256"],
                issuer=settings.jwt_issuer,
                options={"require": ["exp", "sub"], "verify_aud": False},
                leeway=10,
            )
            # Cognito's access tokens name their client in place of an audience.
            audience = claims.get("aud", claims.get("client_id") if claims.get("token_use") == "access" else None)
            if settings.jwt_audience not in (audience if isinstance(audience, list) else [audience]):
                raise jwt.InvalidAudienceError
            roles = _claim(claims, settings.jwt_role_claim)
            if roles is None and (elsewhere := next((each for each in _ROLE_CLAIMS if _claim(claims, each)), None)):
                _warn_of_roles(elsewhere)
            is_operator = "operator" in (roles if isinstance(roles, list) else [roles])
            project = _project(_claim(claims, settings.jwt_project_claim))
            return Identity(name=claims["sub"], project=project, role="operator" if is_operator else "user")
        except (jwt.PyJWTError, ValueError, TypeError) as error:
            raise UnauthenticatedError(f"the token was refused ({type(error).__name__})") from None
