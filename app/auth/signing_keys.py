"""An identity provider's public keys, which stay in use while its key server is down."""

import math
import threading
import time
from collections.abc import Callable

import jwt
import structlog

from hindgate.core import ProviderError

log = structlog.get_logger()

_FRESH_SECONDS = 300
_STALE_SECONDS = 24 * 3600  # after that, a key that the provider has withdrawn must not go on working
_SECONDS_BETWEEN_FETCHES = 10
_FETCH_SECONDS = 5


class SigningKeys:
    """The keys at a JWKS URL.

    One caller at a time fetches them, and no other waits if its key is known.
    """

    def __init__(self, url: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._client = jwt.PyJWKClient(url, cache_jwk_set=False, timeout=_FETCH_SECONDS)
        self._clock = clock
        self._keys: list[jwt.PyJWK] = []
        self._fetched_at = -math.inf
        self._tried_at = -math.inf
        self._failure: str | None = None
        self._fetching = threading.Lock()

    def key_for(self, token: str) -> jwt.PyJWK:
        """Return the provider's public key that a JWT's header names, fetching the keys if need be.

        Raises:
            jwt.PyJWTError: The token is malformed, or the provider has no such key.
            ProviderError: The key is not known, and the provider could not be asked.
        """
        key_id = jwt.get_unverified_header(token).get("kid")
        is_known = self._cached_key(key_id) is not None
        if not is_known or self._age_seconds() > _FRESH_SECONDS:
            self._refresh(wait=not is_known)
        if key := self._cached_key(key_id):
            return key
        if self._failure:
            raise ProviderError("identity", f"{self._failure}; check HINDGATE_JWT_JWKS_URL")
        raise jwt.InvalidKeyError("the provider has no key with this id")

    def _age_seconds(self) -> float:
        """Return how long ago the keys were last fetched. Before the first time, it is infinite."""
        return self._clock() - self._fetched_at

    def _cached_key(self, key_id: object) -> jwt.PyJWK | None:
        """Return the fetched key with this id, or None if it is unknown or too old to trust."""
        if self._age_seconds() > _STALE_SECONDS:
            return None
        return next((key for key in self._keys if key.key_id == key_id), None)

    def _refresh(self, wait: bool) -> None:
        """Fetch the keys, unless that was just tried. A failure is logged and kept, not raised.

        Args:
            wait: If another thread is fetching, whether to wait for it or to return at once.
        """
        if not self._fetching.acquire(blocking=wait):
            return
        try:
            if self._clock() - self._tried_at < _SECONDS_BETWEEN_FETCHES:
                return
            self._failure = self._fetch()
            self._tried_at = self._clock()
            if self._failure:
                log.warning("signing_keys_not_fetched", error=self._failure)
        finally:
            self._fetching.release()

    def _fetch(self) -> str | None:
        """Fetch and keep the provider's keys. Return what went wrong, or None on success."""
        try:
            self._keys = self._client.get_signing_keys()
        except (jwt.PyJWKClientConnectionError, OSError):
            return "cannot fetch the signing keys"
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            return "the URL gives no signing keys, and should be the provider's `jwks_uri`"
        self._fetched_at = self._clock()
        return None
