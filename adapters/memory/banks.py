"""Creating a Hindsight bank and storing items in it, set up so that notes stay as written."""

import functools
from typing import Any

import structlog

from hindgate.adapters.memory import note_format
from hindgate.adapters.provider_errors import status_of
from hindgate.core.knowledge import Shelf
from hindgate.core.values import Scope

log = structlog.get_logger()

# A server with an LLM would otherwise reword a note, or drop it.
_AS_WRITTEN = {"retain_extraction_mode": "chunks"}
_FAST_SEARCH = {"recall_budget_fixed_low": 32, "enable_temporal_retrieval": False, "enable_graph_retrieval": False}
_STRATEGY = "hindgate"
_NOT_CONFIGURABLE = (403, 404)


async def store_in_own_bank(client: Any, bank: str, scope: Scope, items: list[dict[str, Any]]) -> None:
    """Store items in a bank that only hindgate writes to, and create it if need be."""
    await client.acreate_bank(bank, enable_observations=False, **_AS_WRITTEN)
    if isinstance(scope, Shelf):
        await _speed_up_search(client, bank)
    await client.aretain_batch(bank, items)


async def store_in_shared_bank(client: Any, bank: str, scope: Scope, items: list[dict[str, Any]]) -> None:
    """Store items, tagged with their scope, in a bank that other programs write to as well."""
    await client.acreate_bank(bank)
    options = {"observation_scopes": "shared"}
    if await _add_strategy(client, bank):
        options["strategy"] = _STRATEGY
    scope_tag = note_format.scope_tag(scope)
    tagged = [{**item, **options, "tags": [*item["tags"], scope_tag]} for item in items]
    await client.aretain_batch(bank, tagged)


async def _add_strategy(client: Any, bank: str) -> bool:
    """Give a shared bank a retain strategy that keeps our notes as written.

    Returns False, with a warning, if the server does not let banks be configured.
    """
    try:
        config = (await client.aget_bank_config(bank))["config"]
        strategies = config.get("retain_strategies") or {}
        if strategies.get(_STRATEGY) != _AS_WRITTEN:
            await client.aupdate_bank_config(bank, retain_strategies={**strategies, _STRATEGY: _AS_WRITTEN})
    except Exception as error:
        if status_of(error) not in _NOT_CONFIGURABLE:
            raise
        _warn_once_of_rewording()
        return False
    return True


@functools.cache
def _warn_once_of_rewording() -> None:
    fix = "the server's LLM may reword notes; set HINDSIGHT_API_ENABLE_BANK_CONFIG_API=true there"
    log.warning("bank_not_configurable", fix=fix)


async def _speed_up_search(client: Any, bank: str) -> None:
    """Turn off the slower kinds of search in a bank of shared knowledge, if the server allows it.

    Every request searches this bank and uses only its best few facts, and hindgate follows the
    links between facts itself.
    """
    try:
        await client.aupdate_bank_config(bank, **_FAST_SEARCH)
    except Exception as error:
        if status_of(error) not in _NOT_CONFIGURABLE:  # such a server is only slower
            raise
