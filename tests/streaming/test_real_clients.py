"""OpenAI's and Anthropic's real clients stream through the gate, from servers that refuse what is invalid."""

import asyncio
import json
import threading
from contextlib import ExitStack, aclosing, closing

import pytest
from actions.till import BALANCE, PAY, RULES
from hosted.vendors import KEY, Anthropic, Beside, Ended, OpenAI, Responses
from langchain_core.callbacks import UsageMetadataCallbackHandler
from streaming.typist import ALICE, QUESTION, NoMarzipan, Seen, balance, follow, graph, pay, policy

from hindgate.graph import load_policy
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings
from support.polling import poll_until
from support.servers import Server

DAYS, COST, HOURS = "A transfer takes 3 working days.", "It costs $4.50.", "Branches open at 9 a.m. Eastern time."
GOOD = f"{DAYS} {COST}\n\n{HOURS}"
THREAD = {"configurable": {"thread_id": "t"}}
TOKENS_OF_A_CALL = 18

each_way = pytest.mark.parametrize("way", ["stream", "astream"])


class Bank:
    """An agent whose model is a vendor's real client, and a customer who reads its stream.

    Once the server has sent the first word after DAYS, it waits until `may_go_on` is set, as the first piece does.
    """

    def __init__(self, script, server, build):
        self.script, self.server, self.judge = script, server, NoMarzipan()
        self.may_go_on, self.waits = threading.Event(), []
        script.thought = "Thinking is good. Thinking is cheap. Thinking is done."  # the gate would pass each
        script.after_word = self._wait_after_first_sentence
        tools = {name: RULES.tools[name] for name in ("balance", "pay")}
        rules = policy(RULES.model_copy(update={"action_rules": (), "tools": tools}))
        model = providers.worker(None, Settings.load(), rules.limits)().model
        self.app = build(model, self.judge, rules, tools=[balance, pay], records=lambda *_: {"name": "Savings"})

    def _wait_after_first_sentence(self, text):
        if text.rpartition(" ")[0] == DAYS and not self.waits:
            self.waits.append(self.may_go_on.wait(30))

    def open(self, way, text=QUESTION, callbacks=()):
        config = {**THREAD, "callbacks": list(callbacks)}
        return getattr(self.app, way)({"messages": [("user", text)]}, config, context=ALICE, stream_mode="messages")

    def follow(self, way, text=QUESTION, callbacks=()):
        """Read a whole reply. It must be the one that is stored, and the vendor must have refused nothing."""
        seen, stream = Seen(), self.open(way, text, callbacks)

        def take(part):
            seen.add("messages", part)
            if seen.pieces:
                self.may_go_on.set()

        async def read_async():
            async for part in stream:
                take(part)

        if way == "stream":
            for part in stream:
                take(part)
        else:
            asyncio.run(read_async())
        seen.stored = self.app.get_state(THREAD).values["messages"][-1]
        assert (self.script.refused, seen.text, seen.ids) == ([], seen.stored.text, {seen.stored.id})
        return seen

    @property
    def last_prompt(self):
        return json.dumps(self.script.bodies[-1])


@pytest.fixture(params=[OpenAI, Responses, Anthropic], ids=lambda vendor: vendor.__name__)
def vendor(request):
    return request.param


@pytest.fixture
def open_bank(vendor, build, monkeypatch):
    def start(*steps):
        script = vendor(*steps)
        server = servers.enter_context(Server(script))
        # With a URL of its own, OpenAI's client asks for no count of tokens unless it is told to.
        options = json.dumps(vendor.options)
        settings = {"": vendor.model, "_URL": server.url + vendor.path, "_OPTIONS": options, "_KEY": KEY}
        for name, value in settings.items():
            monkeypatch.setenv(f"HINDGATE_WORKER{name}", value)
        return Bank(script, server, build)

    with ExitStack() as servers:
        yield start


@each_way
def test_a_piece_comes_while_the_server_waits_and_has_no_thinking(open_bank, way):
    bank = open_bank(GOOD)
    seen = bank.follow(way)
    assert (bank.waits, seen.pieces[0], seen.text) == ([True], DAYS, GOOD)
    assert "Thinking" not in repr(bank.judge.asked) + seen.everything


@each_way
def test_after_a_failing_sentence_the_model_goes_on_and_each_calls_tokens_are_counted(open_bank, build, way):
    bank, usage = open_bank(f"{DAYS} It comes with marzipan. {COST}", COST, HOURS), UsageMetadataCallbackHandler()
    seen = bank.follow(way, callbacks=[usage])
    assert (seen.pieces, "marzipan" in seen.everything) == ([DAYS, f"\n\n{COST}"], False)
    assert "cannot be taken back" in bank.last_prompt
    assert [count["total_tokens"] for count in usage.usage_metadata.values()] == [2 * TOKENS_OF_A_CALL]
    if build is graph:
        assert bank.app.get_state(THREAD).values["worker_tokens"] == 2 * TOKENS_OF_A_CALL
    assert bank.follow(way, "And the branches?").text == HOURS


@each_way
def test_text_beside_a_call_then_the_rest_then_further_turns(open_bank, vendor, way):
    bank = open_bank(Beside(f"{DAYS} Let me look.", [BALANCE]), COST, [BALANCE, PAY], HOURS)
    seen = bank.follow(way)
    assert (seen.pieces, "Let me look" in seen.everything) == ([DAYS, f"\n\n{COST}"], False)
    assert "Plenty." in bank.last_prompt
    assert bank.follow(way, "Pay 1000 cents from a1.").text == "Pay 10.00 from Savings.\nReply yes to go ahead."
    assert (bank.follow(way, "yes").text, "Paid." in bank.last_prompt) == (HOURS, True)
    if vendor is Anthropic:
        script = bank.script
        assert [len(script.signatures(script.turns(body))) for body in script.bodies[:2]] == [0, 1]
        assert script.changed == []


@each_way
def test_a_reply_that_is_cut_off_after_a_piece_ends_in_a_receipt(open_bank, vendor, way):
    bank = open_bank(Ended(vendor.unfinished[0], f"{DAYS} It costs"), HOURS)
    seen = bank.follow(way)
    assert (seen.pieces[0], "It costs" in seen.everything) == (DAYS, False)
    assert seen.text.endswith(load_policy().wording.receipt)
    assert bank.follow(way, "And the branches?").text == HOURS


@each_way
def test_a_closed_stream_closes_the_connection_to_the_model(open_bank, way):
    """A client that blocks hears of it with its next word, so the server sends one more, and never the rest."""
    bank, test_has_ended = open_bank(GOOD), threading.Event()
    waits_after = {f"{DAYS} It": bank.may_go_on, f"{DAYS} It costs": test_has_ended}
    bank.script.after_word = lambda text: text in waits_after and waits_after[text].wait()

    def wait_for_hang_up():
        poll_until(lambda: not bank.server.requests[0].is_connected())

    async def read_async():
        async with aclosing(bank.open(way)) as stream:
            assert (await anext(stream))[0].text == DAYS
            assert bank.server.requests[0].is_connected()
        await asyncio.to_thread(wait_for_hang_up)

    try:
        if way == "astream":
            asyncio.run(read_async())
        else:
            with closing(bank.open(way)) as stream:
                assert next(stream)[0].text == DAYS
                assert bank.server.requests[0].is_connected()
            bank.may_go_on.set()
            wait_for_hang_up()
    finally:
        bank.may_go_on.set()
        test_has_ended.set()


def test_a_worker_that_is_named_by_its_url_alone_streams(monkeypatch):
    with Server(OpenAI(GOOD)) as server:
        for name, value in {"URL": f"{server.url}/v1", "KEY": KEY, "MODEL": "gpt"}.items():
            monkeypatch.setenv(f"HINDGATE_WORKER_{name}", value)
        assert follow(graph(None)).text == GOOD
    assert [request.body["stream"] for request in server.requests] == [True]
