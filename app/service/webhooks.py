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
_BATCH_SIZE = 100
_TIMEOUT_SECONDS = 10
# In seconds. The wait doubles with each failure in a row.
_FIRST_WAIT = 2
_LONGEST_WAIT = 300
_MAX_DOUBLINGS = 10
# An event of this age is dropped when its post fails.
_GIVE_UP = timedelta(days=1)


@dataclass(frozen=True)
class _Failure:
    """Why a post failed.

    `retry_after` is the seconds that the receiver asked us to wait, if it did.
    """

    error: str
    status: int | None = None
    retry_after: float | None = None


def _retry_after(response: httpx.Response) -> float | None:
    """Return the seconds that a response's `Retry-After` asks us to wait, up to a day.

    The header may be a number or a date. If it is neither, or is missing, return None.
    """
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
    """A URL that gets the events feed as webhooks.

    Its place in the feed is in the ledger, so replicas and restarts carry on from there, in order.
    """

    def __init__(self, url: str, settings: Settings, ledger: SqlLedger) -> None:
        """Check the signing secret, and register the URL with the ledger's feed if it is new."""
        self._url = url
        self._settings = settings
        self._ledger = ledger
        self._feed_name = f"webhook-{digest(url)[:24]}"
        self._host = httpx.URL(url).host  # for the log, since a path may be a key
        self._failures_in_a_row = 0
        self._is_gone = False
        try:
            self._signer = Webhook(secret(settings.webhook_secret) or "")
        except ValueError:
            raise ConfigError("HINDGATE_WEBHOOK_SECRET must be base64, as `openssl rand -base64 32` gives") from None
        ledger.feed_position(self._feed_name)

    def catch_up(self) -> None:
        """Send the next batch of events in order, and stop at one that has to be tried again.

        Nothing is sent if the URL has just failed or is gone, or if another replica is sending.
        """
        if self._is_gone or not self._unsent_events() or self._is_paused():
            return
        lock_scope = Scope(user="hindgate", project="webhooks")
        sender_lock = self._ledger.hold_thread(self._feed_name, lock_scope, 0)
        with suppress(ConflictError), sender_lock, httpx.Client(timeout=_TIMEOUT_SECONDS) as client:
            for event in self._unsent_events():
                if self._is_paused() or not self._deliver(event, client):
                    return
                self._failures_in_a_row = 0
                self._ledger.advance_feed(self._feed_name, event.id)

    def _is_paused(self) -> bool:
        """Return whether the wait after this URL's last failure is still running."""
        return time.time() < feed_pauses.paused_until(self._ledger.db, self._feed_name)

    def _unsent_events(self) -> list[Event]:
        """Return the next batch of events after this URL's place in the feed."""
        position = self._ledger.feed_position(self._feed_name)
        return self._ledger.events(position, _BATCH_SIZE)

    def _deliver(self, event: Event, client: httpx.Client) -> bool:
        """Try to send an event. After a failure, pause this URL, or stop using it if it is gone.

        Returns:
            True if the feed may move on: the event was sent, was not wanted, or is given up.
        """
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
        backoff = 0 if give_up else self._backoff_seconds()
        if wait := max(backoff, failure.retry_after or 0):
            feed_pauses.pause(self._ledger.db, self._feed_name, time.time() + wait)
        self._failures_in_a_row += 1
        if give_up:
            log.error("webhook_dropped", event_id=event.id)
        return give_up

    def _backoff_seconds(self) -> float:
        """Return how long to wait after a failure.

        It doubles with each one in a row, up to a limit.
        """
        doublings = min(self._failures_in_a_row, _MAX_DOUBLINGS)
        return min(_LONGEST_WAIT, _FIRST_WAIT * 2.0**doublings)

    def _post(self, event: Event, client: httpx.Client) -> _Failure | None:
        """Sign and post an event.

        Return what went wrong, or None if it was sent or is not wanted.
        """
        try:
            review = self._ledger.review(event.review_id)
        except NotFoundError:  # it has been pruned or forgotten
            return None
        waits_for_operator = event.type == "opened" and review.kind != "confirm"
        if self._settings.webhook_events == "waiting" and not waits_for_operator:
            return None

        body = json.dumps(self._body(event, review))
        headers = self._signed_headers(f"{event.review_id}-{event.id}", body)
        try:
            with client.stream("POST", self._url, content=body, headers=headers) as response:
                if response.is_success:
                    return None
                status = response.status_code
                return _Failure(f"HTTP {status}", status, _retry_after(response))
        except httpx.HTTPError as error:
            return _Failure(type(error).__name__)

    def _signed_headers(self, message_id: str, body: str) -> dict[str, str]:
        """Return the Standard Webhooks headers for a JSON body, signed with the present time."""
        now = datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "content-type": "application/json",
            "webhook-signature": self._signer.sign(message_id, now, body),
        }

    def _body(self, event: Event, review: Review) -> dict[str, Any]:
        """Return the webhook's JSON for an event. It has the reply only if the settings allow text.

        Its `text` is a line for a chat tool, and never has a customer's words.
        """
        omitted_fields = {"type", "at"}
        if not self._settings.webhook_text:
            omitted_fields.add("reply")
        data = event.model_dump(mode="json", exclude=omitted_fields)

        tool = review.action.call.name if review.action else None
        subject = f"{review.kind}, {tool}" if tool else review.kind
        if event.type != "opened":
            state = f"is {event.status}"
        elif review.kind == "confirm":
            state = "waits for the customer"
        else:
            state = "waits for an operator"
        return {
            "type": f"review.{event.type}",
            "timestamp": event.at.isoformat(),
            "text": f"Review {review.id} ({subject}) {state}.",
            "data": {**data, "kind": review.kind, "tool": tool},
        }
