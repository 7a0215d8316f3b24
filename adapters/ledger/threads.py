"""A thread belongs to its first scope, and one request at a time holds it, on a lease.

A live process renews its leases. When it dies they run out: the thread is free again, and an
effect that it had claimed is of unknown fate.

A request in someone else's agent takes its thread anew for each step, under one name. In between, the lease stays in
that name and is not renewed. It is let go if the agent's run ends there, and runs out if its process dies.
"""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from sqlalchemy import Double, Executable, bindparam, exists, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.prompt_logs import prompt_log_row, upsert_prompt_log
from hindgate.adapters.ledger.tables import effects, prompt_logs, reviews, threads
from hindgate.core.errors import ConflictError, NotFoundError, ProviderError
from hindgate.core.protocols import Hold
from hindgate.core.values import Json, Scope

NAME_CHARS = 32
"""A holder starts with the name of its request, which is this long."""

NOT_THEIRS = "this thread belongs to another user or project; use a new thread id"
PRUNED = {"trimmed": 1, "emptied": 2}
"""How far an idle thread has been pruned, as its `pruned` column has it. Each use sets that back to 0."""


class Threads:
    """The ledger's table of threads: whose each is, and which request holds it.

    Attributes:
        holders: The holder of each thread that this process has, by thread id.
    """

    def __init__(self, database: Database, lease_seconds: float) -> None:
        self.holders: dict[str, str] = {}
        self._db = database
        self._lease_seconds = lease_seconds
        self._is_renewing = False
        self._kept_between_steps: set[tuple[str, str]] = set()  # by thread id and request name
        self._lock = threading.Lock()
        # These statements are built once, since that costs more than running them.
        self._take_statement = _build_take_statement(database, lease_seconds)
        self._store_prompt_log_statement = upsert_prompt_log(database)
        is_mine = (threads.c.id == bindparam("thread")) & (threads.c.holder == bindparam("mine"))
        self._leave_statement = threads.update().where(is_mine).values(holder=None, held_until=database.now)
        self._pause_statement = self._leave_statement.values(
            holder=bindparam("name"), held_until=database.now + lease_seconds
        )

    def scope(self, thread_id: str) -> Scope | None:
        """Return the scope that a thread belongs to, or None if the ledger does not know the thread."""
        body = self._db.scalar(select(threads.c.body).where(threads.c.id == thread_id))
        return Scope.model_validate_json(body) if body else None

    def is_held(self, thread_id: str) -> bool:
        """Return whether any request has a lease on the thread that has not run out."""
        held = (threads.c.id == thread_id) & threads.c.holder.is_not(None) & (threads.c.held_until >= self._db.now)
        return bool(self._db.scalar(select(exists().where(held))))

    @contextmanager
    def hold(
        self, thread_id: str, scope: Scope, idle_for: float = 0, name: str = "", only_emptied: bool = False
    ) -> Iterator[Hold]:
        """Hold a thread for the length of the block. Yield a `Hold`, whose contents are stored at the end.

        Args:
            idle_for: Take it only if it has not been held for this many seconds.
            name: The name of a request in the host, which may take over the lease of its earlier step.
            only_emptied: Take it only if it has not been used since it was emptied.

        Raises:
            NotFoundError: The thread is another scope's.
            ConflictError: It is held, or one of those conditions fails.
        """
        holder = name + uuid.uuid4().hex
        pruned_as_far_as = PRUNED["emptied"] if only_emptied else 0
        conditions = {"idle_for": idle_for, "name": name, "pruned_as_far_as": pruned_as_far_as}
        if not self._take(thread_id, scope, holder, conditions):
            if self.scope(thread_id) not in (scope, None):
                raise NotFoundError(NOT_THEIRS)
            raise ConflictError("this thread is busy with another request; wait for its reply")
        hold = Hold()
        try:
            yield hold
        finally:
            self._release(thread_id, scope, holder, name, hold)

    def _release(self, thread_id: str, scope: Scope, holder: str, request_name: str, hold: Hold) -> None:
        """Free a thread, or keep it in the request's name if the hold `goes_on`, and store the hold's contents.

        If the database is away, nothing is raised and the lease runs out.
        """
        with self._lock:
            del self.holders[thread_id]
            if hold.goes_on:
                self._kept_between_steps.add((thread_id, request_name))
            else:
                self._kept_between_steps.discard((thread_id, request_name))
        statement = self._leave_statement
        values = {"thread": thread_id, "mine": holder}
        if hold.goes_on:
            statement = self._pause_statement
            values["name"] = request_name
        with suppress(ProviderError), self._db.write() as connection:
            was_held = connection.execute(statement, values).rowcount
            if hold.prompt_log and was_held:  # if the lease was lost, the thread may have been forgotten
                connection.execute(self._store_prompt_log_statement, prompt_log_row(hold.prompt_log, scope, thread_id))
            if hold.told:
                connection.execute(effects.update().where(effects.c.key.in_(hold.told)).values(told=True))

    def let_go(self, thread_id: str, request_name: str) -> None:
        """Free a thread that is still kept for this request's next step. With no database, the lease runs out."""
        with self._lock:
            if (thread_id, request_name) not in self._kept_between_steps:
                return
            self._kept_between_steps.remove((thread_id, request_name))
        with suppress(ProviderError), self._db.write() as connection:
            connection.execute(self._leave_statement, {"thread": thread_id, "mine": request_name})

    def _take(self, thread_id: str, scope: Scope, holder: str, conditions: Json) -> bool:
        """Try to lease a thread to `holder`, and return whether that worked. `conditions` are those of `hold`.

        The thread is reserved in this process first, so that no two of its requests hold it, even if a
        lease runs out.
        """
        with self._lock:
            if self.holders.setdefault(thread_id, holder) != holder:
                return False
            if not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._renew_leases, name="hindgate-leases", daemon=True).start()
        row = {"id": thread_id, "scope": scope.key, "body": scope.model_dump_json(), "holder": holder}
        taken = False
        try:
            with self._db.write() as connection:
                taken_row = connection.execute(self._take_statement, {**row, **conditions}).first()
            taken = taken_row is not None
            return taken
        finally:
            if not taken:
                with self._lock:
                    del self.holders[thread_id]

    def list_idle(self, seconds: float, not_yet: Literal["trimmed", "emptied"], most: int) -> list[tuple[str, Scope]]:
        """Return the id and scope of up to `most` threads to prune, each unused for `seconds`.

        `not_yet` is the stage of pruning that they have yet to reach. A thread with an unfinished
        review, or with a write that is unsettled or unreported, is never given to be emptied.
        """
        conditions = [threads.c.pruned.in_(range(PRUNED[not_yet])), threads.c.held_until < time.time() - seconds]
        if not_yet == "emptied":
            unsettled = ~effects.c.told | effects.c.status.not_in(("permitted", "executed", "failed"))
            conditions.append(~exists().where(effects.c.thread_id == threads.c.id, unsettled))
            conditions.append(~exists().where(reviews.c.thread_id == threads.c.id, ~reviews.c.finished))
        rows = self._db.rows(select(threads.c.id, threads.c.body).where(*conditions).limit(most))
        return [(thread_id, Scope.model_validate_json(body)) for thread_id, body in rows]

    def mark_trimmed(self, thread_id: str, idle_for: float) -> None:
        """Record that a thread's old checkpoints are gone, unless it was used in the last `idle_for` seconds."""
        is_unpruned = (threads.c.id == thread_id) & (threads.c.pruned == 0)
        still_idle = is_unpruned & (threads.c.held_until < self._db.now - idle_for)
        with self._db.write() as connection:
            connection.execute(threads.update().where(still_idle).values(pruned=PRUNED["trimmed"]))

    def empty(self, thread_id: str) -> None:
        """Delete an old thread's reviews, effects and prompt log, and mark it as emptied.

        Its own row stays, so that the id never passes to another scope.
        """
        with self._db.write() as connection:
            for table in (reviews, effects, prompt_logs):
                connection.execute(table.delete().where(table.c.thread_id == thread_id))
            connection.execute(threads.update().where(threads.c.id == thread_id).values(pruned=PRUNED["emptied"]))

    def _renew_leases(self) -> None:
        """Renew this process's leases four times in each lease's length, and return once it holds no thread."""
        while True:
            time.sleep(self._lease_seconds / 4)
            with self._lock:
                holders = dict(self.holders)
                if not holders:
                    self._is_renewing = False
                    return
            is_mine = threads.c.id.in_(holders) & threads.c.holder.in_(holders.values())
            renewal = threads.update().where(is_mine).values(held_until=self._db.now + self._lease_seconds)
            with suppress(ProviderError), self._db.write() as connection:
                connection.execute(renewal)


def _build_take_statement(database: Database, lease_seconds: float) -> Executable:
    """Return the statement that leases a new or a free thread. It gives a row only if it has done so.

    Its parameters are the thread's row, `idle_for`, `name` and `pruned_as_far_as`.
    """
    insert = database.insert(threads).values(held_until=database.now + lease_seconds, pruned=0)
    idle_for = bindparam("idle_for", type_=Double)
    was_left = threads.c.holder.is_(None) & (idle_for == 0)
    has_run_out = threads.c.held_until < database.now - idle_for
    is_kept_for_this_request = threads.c.holder == bindparam("name")
    is_free = was_left | has_run_out | is_kept_for_this_request
    has_same_scope = threads.c.scope == insert.excluded.scope
    may_take = is_free & has_same_scope & (threads.c.pruned >= bindparam("pruned_as_far_as"))
    lease = {column: insert.excluded[column] for column in ("holder", "held_until", "pruned")}
    return insert.on_conflict_do_update(index_elements=["id"], set_=lease, where=may_take).returning(threads.c.id)
