"""OpenTelemetry spans. Each has a name, times and a status. An error's text might quote someone, so it stays out."""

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
def _ended(span: trace.Span) -> Iterator[trace.Span]:
    try:
        yield span
    except Exception as error:
        if not isinstance(error, GraphBubbleUp):
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
        raise
    finally:
        span.end()


@contextmanager
def request(run: Run) -> Iterator[None]:
    """The span of a whole run, unless it has one. It is never made current: a stream's reader would get it."""
    if run.span:
        yield
    else:
        with _ended(tracer.start_span("hindgate.request")) as run.span:
            yield


@contextmanager
def node(name: str, run: Run) -> Iterator[trace.Span]:
    span = tracer.start_span(f"hindgate.{name}", trace.set_span_in_context(run.span) if run.span else None)
    started = time.perf_counter()
    with _ended(span), trace.use_span(span, record_exception=False, set_status_on_exception=False):
        yield span
    log.info("node", node=name, thread_id=run.thread_id, elapsed_ms=round((time.perf_counter() - started) * 1000, 1))


def new_trace() -> dict[str, str]:
    """For a request of several runs: the span that theirs belong to, in a form that state can hold."""
    carrier: dict[str, str] = {}
    with _ended(tracer.start_span("hindgate.request")) as span:
        _propagator.inject(carrier, trace.set_span_in_context(span))
    return carrier


def span_in(carrier: Mapping[str, str]) -> trace.Span:
    return trace.get_current_span(_propagator.extract(carrier))
