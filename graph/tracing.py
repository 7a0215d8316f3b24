"""OpenTelemetry spans for requests and nodes. Each has only a name, times and a status."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import structlog
from langgraph.errors import GraphBubbleUp
from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from hindgate.nodes.run import Run

log = structlog.get_logger()
tracer = trace.get_tracer("hindgate")
_propagator = TraceContextTextMapPropagator()


@contextmanager
def _end_on_exit(span: trace.Span) -> Iterator[trace.Span]:
    """Give the span, and end it afterwards. An error marks it as failed, but an interrupt does not.

    Only the error's type is recorded, since its text might quote someone.
    """
    try:
        yield span
    except Exception as error:
        if not isinstance(error, GraphBubbleUp):
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        span.end()


@contextmanager
def request_span(run: Run) -> Iterator[None]:
    """Open a span for a whole run and put it in `run.span`, unless the run has one already.

    It is never made the current span, since the code that reads a stream would get it.
    """
    if run.span:
        yield
        return
    run.span = tracer.start_span("hindgate.request")
    with _end_on_exit(run.span):
        yield


@contextmanager
def node_span(name: str, run: Run) -> Iterator[trace.Span]:
    """Open the current span for one node, under the run's span.

    If the node succeeds, log its time.
    """
    parent = trace.set_span_in_context(run.span) if run.span else None
    span = tracer.start_span(f"hindgate.{name}", parent)
    started = time.perf_counter()
    with _end_on_exit(span), trace.use_span(span, record_exception=False, set_status_on_exception=False):
        yield span
    elapsed_ms = round((time.perf_counter() - started) * 1000, 1)
    log.info("node", node=name, thread_id=run.thread_id, elapsed_ms=elapsed_ms)


def new_trace() -> dict[str, str]:
    """Make the parent span for a request of several runs, and return it as storable headers."""
    headers: dict[str, str] = {}
    with _end_on_exit(tracer.start_span("hindgate.request")) as span:
        _propagator.inject(headers, trace.set_span_in_context(span))
    return headers


def span_in(headers: Mapping[str, str]) -> trace.Span:
    """Return the span that the trace headers from `new_trace` stand for."""
    return trace.get_current_span(_propagator.extract(headers))
