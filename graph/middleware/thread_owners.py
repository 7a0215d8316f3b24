"""Recording whose the host's thread is, and where it is stored.

The ledger says whose a thread is until it is forgotten. The state says so too, in case the thread
outlives that.
"""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from hindgate.adapters.chat.messages import KEY
from hindgate.adapters.langgraph_internals import saver_in
from hindgate.adapters.ledger.thread_copies import REFUSED
from hindgate.adapters.ledger.threads import NOT_THEIRS
from hindgate.core.errors import NotFoundError
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Json
from hindgate.graph import admission
from hindgate.graph.middleware import history
from hindgate.nodes.run import Run
from hindgate.wiring.parts import Wiring

_SOMEONE_FORGOTTEN = "unknown"


async def claim(state: Json, request_note: dict[str, Any], run: Run, agent: str, parts: Wiring) -> bool:
    """Return whether the host's thread belongs to the run's scope, or is new and now does.

    Either way, write the thread's `owner` into `request_note`, and list in the ledger where the
    thread is stored.
    """
    scope_in_ledger = await sql(parts.ledger.threads.scope, run.thread_id)
    if owner := state.get(KEY, {}).get("owner"):
        request_note["owner"] = owner
    elif await _was_forgotten(state, run, parts):
        request_note["owner"] = _SOMEONE_FORGOTTEN
    else:
        request_note["owner"] = (scope_in_ledger or run.scope).key

    if request_note["owner"] != run.scope.key or scope_in_ledger not in (None, run.scope):
        await _list_refused_copy(run, agent, parts)
        return False
    await list_copy(run, agent, parts)
    return True


async def _was_forgotten(state: Json, run: Run, parts: Wiring) -> bool:
    """Return whether a stored thread has a reply of the gate's, though the ledger lists no copy of it.

    Its owner is then taken to have been forgotten, and nobody may take the thread over.
    """
    is_stored = KEY in state or _parent_thread_id(run)
    if not is_stored or not any(history.is_reply(message, run.thread_id) for message in state["messages"]):
        return False
    return not await sql(parts.ledger.copies.of_thread, run.thread_id)


def check_owner(request_note: Json, run: Run) -> None:
    """Raise `NotFoundError` if the request's note says that the thread is another scope's."""
    if request_note.get("owner") not in (None, run.scope.key):
        raise NotFoundError(NOT_THEIRS)


async def list_copy(run: Run, agent: str, parts: Wiring) -> None:
    """Have the ledger list the saver that holds the host's thread, so that `forget` finds it."""
    if saver := saver_in(get_config()):
        await admission.list_copy(saver, run, parts, agent=agent, parent_thread_id=_parent_thread_id(run))


async def _list_refused_copy(run: Run, agent: str, parts: Wiring) -> None:
    """List someone else's thread for the run's user, under a name that marks it as refused.

    The host stores a message before it can be refused, so `forget` must know of that thread's history.
    """
    if saver := saver_in(get_config()):
        users_run = Run(run.context, f"{run.thread_id}#{run.scope.key}{REFUSED}")
        stored_id = _parent_thread_id(run) or run.thread_id
        await admission.list_copy(saver, users_run, parts, agent=agent, parent_thread_id=stored_id)


async def list_monitored_copy(config: RunnableConfig, run: Run, agent: str, parts: Wiring) -> None:
    """Have the ledger list the saver that holds the config's thread, in monitor mode.

    There any user may write in any thread, so it is listed under another name for each of them.
    """
    thread_id = config["configurable"].get("thread_id")
    if not thread_id:
        return
    if saver := saver_in(config):
        users_run = Run(run.context, f"{run.thread_id}#{run.scope.key}")
        await admission.list_copy(saver, users_run, parts, agent=agent, parent_thread_id=str(thread_id))


def _parent_thread_id(run: Run) -> str:
    """Return the thread id of the graph that the host runs within, or "" if it runs by itself."""
    thread_id = str(get_config()["configurable"].get("thread_id") or run.thread_id)
    return thread_id if thread_id != run.thread_id else ""
