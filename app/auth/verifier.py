"""Finding out who is calling, from the API key or the JWT in a request's headers."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import structlog

from hindgate.app.auth.api_keys import KEY_PREFIX, KeyFile, hash_key, read_keys
from hindgate.app.auth.identity import Identity, UnauthenticatedError
from hindgate.core import ConfigError
from hindgate.wiring.settings import Settings, secret

log = structlog.get_logger()

_PUBLIC_KEY_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_COMMON_ROLE_CLAIMS = ("realm_access.roles", "cognito:groups", "roles", "groups")
_CLOCK_SKEW_SECONDS = 10


class Verifier:
    """Checks API keys and JWTs as the settings say.

    Attributes:
        uses_jwt: Whether JWTs are accepted.
        configured: Whether any auth is set up, by API keys or by JWTs.
    """

    def __init__(self, settings: Settings) -> None:
        """Raise `ConfigError` at once if the auth settings cannot work, or production has none."""
        self._settings = settings
        self.uses_jwt = bool(settings.jwt_jwks_url or settings.jwt_secret)
        self.configured = self.uses_jwt or settings.api_keys is not None
        if settings.profile == "production" and not self.configured:
            raise ConfigError("the production profile needs auth; set HINDGATE_API_KEYS or HINDGATE_JWT_JWKS_URL")

        # The file's version and its keys, in one value so that threads replace them together.
        self._cached_keys: tuple[object, KeyFile] | None = None
        if settings.api_keys:
            self._key_owners()

        if self.uses_jwt:
            try:
                from hindgate.app.auth.signing_keys import SigningKeys
            except ImportError:
                raise ConfigError("verifying a JWT needs an extra: install hindgate[serve]") from None
            self._signing_keys = SigningKeys(settings.jwt_jwks_url) if settings.jwt_jwks_url else None

    def verify(self, headers: Mapping[str, str]) -> Identity:
        """Return the caller that a request's headers prove. It may block, to fetch signing keys.

        Raises:
            UnauthenticatedError: There is no token, or it is neither a known key nor a valid JWT.
        """
        token = _bearer_token(headers)
        if identity := self._key_owners().get(hash_key(token)):
            return identity
        if self.uses_jwt and not token.startswith(KEY_PREFIX):
            return self._verify_jwt(token)
        raise UnauthenticatedError("the key is not known")

    def _key_owners(self) -> dict[str, Identity]:
        """Return each API key's owner by the key's hash, or {} if no key file is configured.

        The file is read again when it changes, so that revoking a key needs no restart.
        """
        path = self._settings.api_keys
        if path is None:
            return {}
        version = _file_version(path)
        cached_version, key_file = self._cached_keys or (None, None)
        if key_file is None or cached_version != version:
            key_file = read_keys(path)
            self._cached_keys = (version, key_file)
        return key_file.keys

    def _verify_jwt(self, token: str) -> Identity:
        """Return the caller that a JWT names. Raise `UnauthenticatedError` if it is not valid."""
        import jwt

        try:
            claims = self._decode_jwt(token)
            if self._settings.jwt_audience not in _audiences(claims):
                raise jwt.InvalidAudienceError
            roles = _roles(claims, self._settings.jwt_role_claim)
            return Identity(
                name=claims["sub"],
                project=_project(claims, self._settings.jwt_project_claim),
                role="operator" if "operator" in roles else "user",
            )
        except (jwt.PyJWTError, ValueError, TypeError) as error:
            raise UnauthenticatedError(f"the token was refused ({type(error).__name__})") from None

    def _decode_jwt(self, token: str) -> dict[str, Any]:
        """Check a JWT's signature, issuer and expiry, but not its audience. Return its claims."""
        import jwt

        key: Any
        if self._signing_keys:
            key = self._signing_keys.key_for(token).key
            algorithms = _PUBLIC_KEY_ALGORITHMS
        else:
            key = secret(self._settings.jwt_secret)
            algorithms = ["HS256"]
        return jwt.decode(
            token,
            key,
            algorithms=algorithms,
            issuer=self._settings.jwt_issuer,
            options={"require": ["exp", "sub"], "verify_aud": False},
            leeway=_CLOCK_SKEW_SECONDS,
        )


def _bearer_token(headers: Mapping[str, str]) -> str:
    """Return the token in `Authorization`, or else in `X-Api-Key`, which LangGraph's clients use.

    Raises:
        UnauthenticatedError: The headers hold no bearer token.
    """
    authorization = headers.get("authorization") or f"Bearer {headers.get('x-api-key', '')}"
    scheme, _, token = authorization.strip().partition(" ")
    token = token.strip()
    if scheme.lower() != "bearer" or not token:
        raise UnauthenticatedError("send your token as `Authorization: Bearer TOKEN`")
    return token


def _file_version(path: Path) -> object:
    """Return a value that changes whenever the file does, or None if there is no file."""
    if not path.exists():
        return None
    stat = path.stat()
    # The time alone is not enough, since two writes can share a clock tick.
    return stat.st_mtime_ns, stat.st_ino, stat.st_size


def _read_claim(claims: Any, name: str) -> Any:
    """Return the value of a JWT's claim, or None if it has none.

    `name` is tried whole, since it may be a URL, and then as a path such as `realm_access.roles`.
    """
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    if "." not in name:
        return None
    outer_name, inner_name = name.split(".", 1)
    return _read_claim(claims.get(outer_name), inner_name)


def _audiences(claims: dict[str, Any]) -> list[Any]:
    """Return the audiences that a JWT's claims name, or [None] if they name none."""
    # Cognito's access tokens name their client in place of an audience.
    if "aud" not in claims and claims.get("token_use") == "access":
        return _as_list(claims.get("client_id"))
    return _as_list(claims.get("aud"))


def _roles(claims: dict[str, Any], role_claim: str) -> list[Any]:
    """Return the roles in the claim `role_claim`. Warn if the JWT has its roles in another."""
    roles = _read_claim(claims, role_claim)
    if roles is not None:
        return _as_list(roles)
    for other_claim in _COMMON_ROLE_CLAIMS:
        if _read_claim(claims, other_claim):
            _warn_of_roles(other_claim)
            break
    return []


def _project(claims: dict[str, Any], project_claim: str) -> Any:
    """Return the project in the claim `project_claim`, or "default" if that is missing or null."""
    project = _read_claim(claims, project_claim)
    if project is None:
        return "default"
    if type(project) is int:  # some providers write a tenant's id as a number
        return str(project)
    return project


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@functools.cache
def _warn_of_roles(claim: str) -> None:
    """Log, once for each claim, that tokens have their roles in this claim, which is not read."""
    log.warning("roles_not_read", fix=f"tokens have their roles elsewhere; set HINDGATE_JWT_ROLE_CLAIM={claim}")
