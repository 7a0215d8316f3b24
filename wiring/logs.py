"""Setting up the logs. They hold ids, codes and times: never a memory, message, draft or key."""

import sys

import structlog


def set_up(level: str) -> None:
    """Send logs from `level` up to standard error, unless structlog is configured already."""
    if not structlog.is_configured():
        structlog.configure(
            processors=[
                structlog.processors.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
            ],
            wrapper_class=structlog.make_filtering_bound_logger(level),
            logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
        )
