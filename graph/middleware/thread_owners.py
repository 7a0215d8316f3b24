"""Whose the host's thread is, and where it is stored.

The ledger says whose a thread is until it is forgotten. The state says so too, in case the thread outlives that.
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


async def claim(state: Json, request: dict[str, Any], run: Run, agent: str, parts: Wiring) -> bool:
    """Note in a new `request` whose words the thread holds. Returns whether the run's scope may have the thread."""
    listed = await sql(parts.ledger.threads.scope, run.thread_id)
    if owner := state.get(KEY, {}).get("owner"):
        request["owner"] = owner
    elif await _is_left_over(state, run, parts):
        request["owner"] = _SOMEONE_FORGOTTEN
    else:
        request["owner"] = (listed or run.scope).key
    if request["owner"] != run.scope.key or listed not in (None, run.scope):
        await _list_refused_copy(run, agent, parts)
        return False
    await list_copy(run, agent, parts)
    return True


async def _is_left_over(state: Json, run: Run, parts: Wiring) -> bool:
    """Whether the gate has replied in a stored thread that names no owner, and the ledger lists no copy of it."""
    is_stored = KEY in state or _parent(run)
    if not is_stored or not any(history.is_reply(message, run.thread_id) for message in state["messages"]):
        return False
    return not await sql(parts.ledger.copies.of_thread, run.thread_id)


def check_owner(request: Json, run: Run) -> None:
    """Raise `NotFoundError` if the thread holds another scope's words."""
    if request.get("owner") not in (None, run.scope.key):
        raise NotFoundError(NOT_THEIRS)


async def list_copy(run: Run, agent: str, parts: Wiring) -> None:
    """Have the ledger list the saver that the host's thread is in."""
    if saver := saver_in(get_config()):
        await admission.list_copy(saver, _parent(run), agent, run, parts)


async def _list_refused_copy(run: Run, agent: str, parts: Wiring) -> None:
    """The host stores a message before it can be refused, so `forget` must know of that thread's history."""
    if saver := saver_in(get_config()):
        own_part = Run(run.context, f"{run.thread_id}#{run.scope.key}{REFUSED}")
        await admission.list_copy(saver, _parent(run) or run.thread_id, agent, own_part, parts)


async def list_watched_copy(config: RunnableConfig, run: Run, agent: str, parts: Wiring) -> None:
    """The same in monitor mode. There any user may write in any thread, so each gets a name of their own for it."""
    thread_id = config["configurable"].get("thread_id")
    if thread_id and (saver := saver_in(config)):
        own_part = Run(run.context, f"{run.thread_id}#{run.scope.key}")
        await admission.list_copy(saver, str(thread_id), agent, own_part, parts)


def _parent(run: Run) -> str:
    """Return the thread of the graph that the host runs within, if there is one."""
    thread_id = str(get_config()["configurable"].get("thread_id") or run.thread_id)
    return thread_id if thread_id != run.thread_id else ""
