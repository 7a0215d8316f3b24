"""The events feed, sent to the URLs in the settings as signed webhooks (Standard Webhooks)."""

import json
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
import structlog
from standardwebhooks.webhooks import Webhook

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import ConfigError, ConflictError, Event, NotFoundError, Review, Scope
from hindgate.core.values import digest
from hindgate.wiring.settings import Settings, secret

log = structlog.get_logger()
_AT_ONCE = 100
_SECONDS = 10
_FIRST_WAIT, _LONGEST_WAIT = 2, 300
_GIVE_UP = timedelta(days=1)


class Endpoint:
    """One URL. Its place in the feed is in the ledger, so replicas and restarts carry on from there, in order."""

    def __init__(self, url: str, settings: Settings, ledger: SqlLedger) -> None:
        self._url, self._settings, self._ledger = url, settings, ledger
        self._name, self._failures, self._not_before = f"webhook-{digest(url)[:24]}", 0, 0.0
        try:
            self._signer = Webhook(secret(settings.webhook_secret) or "")
        except ValueError:
            raise ConfigError("HINDGATE_WEBHOOK_SECRET must be base64, as `openssl rand -base64 32` gives") from None
        ledger.feed_position(self._name)

    def catch_up(self) -> None:
        """Send what is due, unless the URL has just failed, or another replica is sending."""
        if time.monotonic() < self._not_before or not self._due():
            return
        alone = self._ledger.hold_thread(self._name, Scope(user="hindgate", project="webhooks"), 0)
        with suppress(ConflictError), alone, httpx.Client(timeout=_SECONDS) as client:
            for event in self._due():
                if not self._sent(event, client):
                    if datetime.now(UTC) - event.at < _GIVE_UP:
                        wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(self._failures, 10))
                        self._failures, self._not_before = self._failures + 1, time.monotonic() + wait
                        return
                    log.error("webhook_dropped", event_id=event.id)
                self._failures = 0
                self._ledger.advance_feed(self._name, event.id)

    def _due(self) -> list[Event]:
        return self._ledger.events(self._ledger.feed_position(self._name), _AT_ONCE)

    def _sent(self, event: Event, client: httpx.Client) -> bool:
        try:
            review = self._ledger.review(event.review_id)
        except NotFoundError:  # it has been pruned or forgotten
            return True
        if self._settings.webhook_events == "waiting" and (event.type != "opened" or review.kind == "confirm"):
            return True
        body, id, now = json.dumps(self._body(event, review)), f"{event.review_id}-{event.id}", datetime.now(UTC)
        headers = {"webhook-id": id, "webhook-timestamp": str(int(now.timestamp())), "content-type": "application/json"}
        try:
            signed = {**headers, "webhook-signature": self._signer.sign(id, now, body)}
            with client.stream("POST", self._url, content=body, headers=signed) as response:
                if response.is_success:
                    return True
            why = f"HTTP {response.status_code}"
        except httpx.HTTPError as error:
            why = type(error).__name__
        log.warning(
            "webhook_failed", host=httpx.URL(self._url).host, event_id=event.id, error=why
        )  # a path may be a key
        return False

    def _body(self, event: Event, review: Review) -> dict[str, Any]:
        """`text` is a line for a chat tool, and never has a customer's words."""
        tool = review.action.call.name if review.action else None
        data = event.model_dump(
            mode="json", exclude={"type", "at"} if self._settings.webhook_text else {"type", "at", "reply"}
        )
        whom = "the customer" if review.kind == "confirm" else "an operator"
        state = f"waits for {whom}" if event.type == "opened" else f"is {event.status}"
        return {
            "type": f"review.{event.type}",
            "timestamp": event.at.isoformat(),
            "text": f"Review {review.id} ({', '.join(filter(None, [review.kind, tool]))}) {state}.",
            "data": {**data, "kind": review.kind, "tool": tool},
        }
