"""The replicas and what they share. All of it is made for one run, and removed after it."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import jwt

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.memory.hindsight import HindsightMemory
from hindgate.core import Scope
from hindgate.evals.benchmarks.load import books
from hindgate.evals.benchmarks.servers import Replica, environment, scratch_database
from hindgate.evals.runner import progress
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings

_ISSUER = "hindgate-load"


@dataclass(frozen=True)
class Cluster:
    """The running replicas, their shared ledger, and the key that signs their JWTs."""

    replicas: Sequence[Replica]
    ledger: SqlLedger
    signing_key: str

    def token(self, name: str, role: str) -> str:
        """Return a JWT that the replicas accept for this name and role, valid for a day."""
        claims = {"sub": name, "role": role, "iss": _ISSUER, "aud": _ISSUER, "exp": time.time() + 86400}
        return jwt.encode(claims, self.signing_key, "HS256")


def _remove_banks(memory: HindsightMemory, users: Sequence[str]) -> None:
    """Forget each user's bank, and then close the memory's client."""
    with closing(memory):
        for user in progress(users, "removing banks"):
            memory.forget(Scope(user=user))


@contextmanager
def running(users: Sequence[str], logs: Path) -> Iterator[Cluster]:
    """Start two replicas on a new PostgreSQL database, and yield them once both answer.

    Their logs go into the folder `logs`. Afterwards they are killed, and the users' banks and the
    database are removed.
    """
    services = providers.services(Settings.load())
    memory = services.memory()
    name = f"load_{secrets.token_hex(6)}"  # of the database, and the prefix of the banks
    signing_key = secrets.token_hex(32)
    with ExitStack() as stack:
        url = stack.enter_context(scratch_database(services.postgres(), name))
        stack.callback(_remove_banks, HindsightMemory(memory.url, memory.key, prefix=name, timeout=120), users)
        ledger = stack.enter_context(closing(SqlLedger(url)))
        books.metadata.create_all(ledger.db.engine)
        settings = {
            "PROFILE": "production",
            "GRAPH": "hindgate.evals.benchmarks.load.replica:graph",
            "GOVERNANCE": "false",
            "LEDGER_URL": url,
            "MEMORY_URL": memory.url,
            "MEMORY_KEY": memory.key,
            "MEMORY_PREFIX": name,
            "JWT_SECRET": signing_key,
            "JWT_ISSUER": _ISSUER,
            "JWT_AUDIENCE": _ISSUER,
        }
        env = environment(settings)
        replicas = []
        for letter in "ab":
            replica = Replica(letter, env, logs)
            replicas.append(replica)
            stack.callback(replica.kill)
        for replica in replicas:
            replica.wait_until_up()
        yield Cluster(replicas, ledger, signing_key)
