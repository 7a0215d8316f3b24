"""Real Chromium on the real service. Every test also proves that the page stayed at home and logged no error."""

import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from console.browser import MISSING, find
from console.shop import Store
from hindgate.app.service.app import create_app
from support.polling import poll_until

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop on this thread, so it must be gone before other folders' tests."""
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        if not (path := find(playwright)):
            pytest.fail(MISSING)
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listening:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        try:
            poll_until(lambda: server.started)
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def console(browser):
    """`console(agent, view)` is a page. `refusals` are the HTTP statuses that the test means to cause."""
    strays = []

    def open_page(agent, view="", *, desk=None, refusals=(), **options):
        url = stack.enter_context(serving(create_app(agent, desk=desk)))
        page = stack.enter_context(
            browser.new_context(**{"locale": "en-US", "timezone_id": "UTC"} | options)
        ).new_page()

        def logged(message):
            if message.type == "error" and not any(f"status of {code}" in message.text for code in refusals):
                strays.append(message.text)

        page.on("console", logged)
        page.on("pageerror", strays.append)
        page.on("request", lambda request: request.url.startswith(url) or strays.append(request.url))
        page.goto(f"{url}#/{view}")
        return page

    with ExitStack() as stack:
        yield open_page
    assert strays == []


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)
