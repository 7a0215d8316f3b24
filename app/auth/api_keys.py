"""The file of API keys: reading it, and adding and revoking keys."""

import hashlib
import json
import os
import secrets
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from hindgate.app.auth.identity import Identity
from hindgate.core import ConfigError
from hindgate.core.values import Frozen, parse

KEY_PREFIX = "hg_"
_KEY_BYTES = 32
_OWNER_ONLY = 0o600


class KeyFile(Frozen):
    """Identities by the SHA-256 of their key. A key itself is shown once, and never stored."""

    format: Literal[1] = 1
    keys: dict[str, Identity] = {}


class KeyChange(NamedTuple):
    """The key that was added, or "" if none was, and the number of keys that were revoked."""

    new_key: str
    revoked: int


def hash_key(key: str) -> str:
    """Return an API key's SHA-256 in hex, under which the key file lists its owner."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def read_keys(path: Path) -> KeyFile:
    """Read the key file. Raise `ConfigError` if it is missing, unreadable or malformed."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not JSON"
        raise ConfigError(f"cannot read the key file {path} ({reason}); `hindgate keys add` makes one") from None
    return parse(KeyFile, content, f"the key file {path}", ConfigError)


def change_keys(path: Path, add: Identity | None = None, remove: str | None = None) -> KeyChange:
    """Add or revoke keys in the key file, which is created if it is missing.

    Args:
        add: Who gets a new key.
        remove: The name of someone who loses all their keys.
    """
    new_key = ""
    with FileLock(f"{path}.lock"):
        old_owners = read_keys(path).keys if path.exists() else {}
        owners = {key_hash: owner for key_hash, owner in old_owners.items() if owner.name != remove}
        revoked = len(old_owners) - len(owners)
        if add:
            new_key = KEY_PREFIX + secrets.token_urlsafe(_KEY_BYTES)
            owners[hash_key(new_key)] = add
        _write_keys(path, KeyFile(keys=owners))
    return KeyChange(new_key, revoked)


def _write_keys(path: Path, key_file: KeyFile) -> None:
    """Replace the key file in one step, with a file that only its owner can read."""
    partial_path = path.with_name(f"{path.name}.partial")
    descriptor = os.open(partial_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, _OWNER_ONLY)
    with os.fdopen(descriptor, "w") as file:
        file.write(key_file.model_dump_json(indent=2))
    partial_path.replace(path)
