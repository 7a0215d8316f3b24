"""Waiting for another process or server, whose state can only be asked for. In this process, wait on an event."""

from hindgate.adapters.embedded.processes import wait_until


def poll_until(condition, seconds=30):
    """Call `condition` until it is true, and fail the test if it is still false after `seconds`."""
    assert wait_until(condition, seconds), f"the condition was still false after {seconds} seconds"
