"""The events feed, sent to the URLs in the settings as signed webhooks (Standard Webhooks)."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx
import structlog
from standardwebhooks.webhooks import Webhook

from hindgate.adapters.ledger import SqlLedger, feed_pauses
from hindgate.core import ConfigError, ConflictError, Event, NotFoundError, Review, Scope
from hindgate.core.values import digest
from hindgate.wiring.settings import Settings, secret

log = structlog.get_logger()
_AT_ONCE = 100
_SECONDS = 10
_FIRST_WAIT, _LONGEST_WAIT = 2, 300
_GIVE_UP = timedelta(days=1)


@dataclass(frozen=True)
class _Failure:
    """Why a post failed. `retry_after` is the seconds that the receiver asked us to wait, if it did."""

    error: str
    status: int | None = None
    retry_after: float | None = None


def _retry_after(response: httpx.Response) -> float | None:
    """Return the seconds that `Retry-After` asks for, as a number or a date, up to a day. None: it has neither."""
    header = response.headers.get("retry-after", "").strip()
    try:
        if header.isdecimal():
            seconds = float(header)
        else:
            moment = parsedate_to_datetime(header)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), _GIVE_UP.total_seconds())


class Endpoint:
    """One URL. Its place in the feed is in the ledger, so replicas and restarts carry on from there, in order."""

    def __init__(self, url: str, settings: Settings, ledger: SqlLedger) -> None:
        self._url, self._settings, self._ledger = url, settings, ledger
        self._name = f"webhook-{digest(url)[:24]}"
        self._host = httpx.URL(url).host  # for the log, since a path may be a key
        self._failures = 0
        self._is_gone = False
        try:
            self._signer = Webhook(secret(settings.webhook_secret) or "")
        except ValueError:
            raise ConfigError("HINDGATE_WEBHOOK_SECRET must be base64, as `openssl rand -base64 32` gives") from None
        ledger.feed_position(self._name)

    def catch_up(self) -> None:
        """Send what is due, unless the URL has just failed or is gone, or another replica is sending."""
        if self._is_gone or not self._due() or self._is_paused():
            return
        alone = self._ledger.hold_thread(self._name, Scope(user="hindgate", project="webhooks"), 0)
        with suppress(ConflictError), alone, httpx.Client(timeout=_SECONDS) as client:
            for event in self._due():
                if self._is_paused() or not self._deliver(event, client):
                    return
                self._failures = 0
                self._ledger.advance_feed(self._name, event.id)

    def _is_paused(self) -> bool:
        return time.time() < feed_pauses.paused_until(self._ledger.db, self._name)

    def _deliver(self, event: Event, client: httpx.Client) -> bool:
        """Return whether the event is done with: it was sent, or has been given up."""
        failure = self._post(event, client)
        if failure is None:
            return True
        if failure.status == HTTPStatus.GONE:
            self._is_gone = True
            log.error("webhook_gone", host=self._host, fix="it gets no more until a restart; check its URL")
            return False
        log.warning("webhook_failed", host=self._host, event_id=event.id, error=failure.error)

        is_throttled = failure.status == HTTPStatus.TOO_MANY_REQUESTS
        give_up = datetime.now(UTC) - event.at >= _GIVE_UP and not is_throttled
        backoff = 0 if give_up else min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** min(self._failures, 10))
        if wait := max(backoff, failure.retry_after or 0):
            feed_pauses.pause(self._ledger.db, self._name, time.time() + wait)
        self._failures += 1
        if give_up:
            log.error("webhook_dropped", event_id=event.id)
        return give_up

    def _due(self) -> list[Event]:
        return self._ledger.events(self._ledger.feed_position(self._name), _AT_ONCE)

    def _post(self, event: Event, client: httpx.Client) -> _Failure | None:
        """Send the event, if the URL is to have it, and return what went wrong."""
        try:
            review = self._ledger.review(event.review_id)
        except NotFoundError:  # it has been pruned or forgotten
            return None
        if self._settings.webhook_events == "waiting" and (event.type != "opened" or review.kind == "confirm"):
            return None
        body, id, now = json.dumps(self._body(event, review)), f"{event.review_id}-{event.id}", datetime.now(UTC)
        headers = {"webhook-id": id, "webhook-timestamp": str(int(now.timestamp())), "content-type": "application/json"}
        try:
            signed = {**headers, "webhook-signature": self._signer.sign(id, now, body)}
            with client.stream("POST", self._url, content=body, headers=signed) as response:
                if response.is_success:
                    return None
                return _Failure(f"HTTP {response.status_code}", response.status_code, _retry_after(response))
        except httpx.HTTPError as error:
            return _Failure(type(error).__name__)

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
