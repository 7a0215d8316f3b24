"""What is forgotten is in no table, checkpoint or file, and the rest carries on."""

import sqlite3
from contextlib import closing

import pytest
from actions.till import ALICE, APPROVE, DONE, PAY
from langgraph.types import Command
from sqlalchemy import select

from hindgate.adapters.ledger import database, tables
from hindgate.core import Note, ProviderError, Scope
from hindgate.core.case import Case, Request
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.judging import Grounds
from hindgate.governance.replay import replayed
from hindgate.graph.compiled import parts_of
from hindgate.policies.memory.erasure import FORGOTTEN, Traces

SECRET = Note(text="The safe's code word is marzipan.", document_id="safe")
OTHER = Note(text="Alice lives in Leeds.", document_id="home")


def stored(shop, thread="t"):
    with shop.ledger.db.read() as connection:
        rows = [connection.execute(select(table)).all() for table in tables.metadata.tables.values()]
    history = list(shop.graph.checkpointer.list({"configurable": {"thread_id": thread}}))
    files = [path.read_bytes() for path in shop.file.parent.glob("ledger*")]
    return repr([[tuple(row) for table in rows for row in table], history, files]).lower()


@pytest.mark.parametrize("answer", ["message", "resume"])
def test_a_forgotten_document_leaves_the_thread_and_the_replies_and_nothing_else_does(till, answer):
    shop = till("It is marzipan.", "You live in Leeds.", PAY)
    shop.agent.remember([SECRET, OTHER], **ALICE)

    def ask():
        return shop.agent.ask("What is the code word?", **ALICE, thread_id="t", request_id="r1")

    assert "marzipan" in ask().text
    shop.say("Where do I live?")
    review_id = shop.say().review_id
    assert shop.agent.forget(**ALICE, document_id="safe")
    assert ("marzipan" in stored(shop), ask().text, shop.ledger.audit.verify().problem) == (False, "(forgotten)", None)
    if answer == "resume" and shop.state.interrupts:
        text = shop.invoke(Command(resume=APPROVE))["text"]
    else:
        text = (shop.say("yes") if answer == "message" else shop.agent.settle(review_id, "approve", "alice")).text
    assert (text, shop.paid, "You live in Leeds" in repr(shop.worker.calls[-1])) == (DONE, [1000], True)
    assert "marzipan" not in repr(shop.worker.calls[-1])


@pytest.mark.parametrize(
    ("note", "asked", "draft", "secret"),
    [
        ("Alice's SSN is 123-45-6789.", "What is my SSN?", "It is 123-45-6789.", "-45-6789"),
        ("保险箱的密码是杏仁糖。", "密码是什么", "密码是杏仁糖。", "杏仁糖"),
        (
            "Alice takes warfarin daily.",
            "What?",
            "| Drug | When |\n|---|---|\n| warfarin | daily |",
            "warfarin",
        ),
    ],
)
def test_a_document_is_found_in_whatever_form_a_reply_gave_it(till, note, asked, draft, secret):
    shop = till(draft, draft)
    shop.agent.remember(Note(text=note, document_id="d"), **ALICE)
    shop.agent.ask(asked, **ALICE, thread_id="t", request_id="r1")
    assert secret in stored(shop)
    shop.agent.forget(**ALICE, document_id="d")
    assert secret not in stored(shop)


def test_a_short_document_takes_no_confirmation_or_other_sentence_with_it(till):
    shop = till(PAY)
    shop.agent.remember(Note(text="Pay from Savings.\nThanks.", document_id="d"), **ALICE)
    asked = shop.say("Thanks for the help with my bill.").text
    shop.agent.forget(**ALICE, document_id="d")
    assert [message.text for message in shop.state.values["messages"]] == ["Thanks for the help with my bill.", asked]


def test_a_thread_that_starts_during_forget_is_forgotten_too(till):
    shop = till()
    shop.say("Hello.")
    erase = shop.ledger.erase

    def after_a_new_request(*given):
        del shop.ledger.erase
        shop.say("My code word is marzipan.", thread="new")
        erase(*given)

    shop.ledger.erase = after_a_new_request
    assert shop.agent.forget(**ALICE)
    assert "marzipan" not in stored(shop, "new")
    shop.say("Hello.", thread="new", user="bob")
    assert "marzipan" not in repr(shop.worker.calls[-1])


@pytest.mark.parametrize("ledger_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ["ledger.db", "ledger.checkpoints.db"])
def test_forget_says_when_a_reader_keeps_the_text_in_sqlites_log(till, tmp_path, monkeypatch, name):
    monkeypatch.setattr(database, "_READER_WAIT_SECONDS", 0.1)
    shop = till()
    shop.say("My code word is marzipan.")
    with closing(sqlite3.connect(tmp_path / name, isolation_level=None)) as reader:
        reader.executescript("BEGIN; SELECT * FROM sqlite_master;")
        with pytest.raises(ProviderError, match="close that reader"):
            shop.agent.forget(**ALICE)
    shop.agent.forget(**ALICE)
    assert "marzipan" not in stored(shop)


def test_a_request_that_only_recalled_the_document_keeps_its_audit_payloads(till):
    shop = till("It is marzipan [m1].", "You live in Leeds [m2].", PAY)
    shop.agent.remember([SECRET.model_copy(update={"tags": ("marzipan",)}), OTHER], **ALICE)
    about_it = shop.say("What is the code word?").request_id
    shop.say("Where do I live?")
    shop.say()
    audit = shop.ledger.audit
    others = [each.number for each in audit.entries() if each.entry.correlation_id != about_it]

    shop.agent.forget(**ALICE, document_id="safe")
    kept = list(audit.entries(scope=Scope(**ALICE), with_payloads=True))
    assert [each.number for each in kept] == others
    assert ("You live in Leeds" in repr(kept), "marzipan" in stored(shop)) == (True, False)
    assert {each.result for each in replayed(kept, lambda entry: parts_of(shop.agent.graph).policy)} == {"same"}
    for document_id in ("home", None):
        assert audit.verify().problem is None
        shop.agent.forget(**ALICE, document_id=document_id)
        assert "leeds" not in stored(shop)
    assert audit.verify().problem is None


def test_the_users_own_name_in_a_reply_is_no_sign_of_the_document(till):
    shop = till("Hello, Alice!")
    shop.agent.remember(Note(text="Alice keeps marzipan at home.", document_id="d"), **ALICE)
    shop.say("Good morning.")
    shop.agent.forget(**ALICE, document_id="d")
    assert (shop.state.values["messages"][-1].text, "marzipan" in stored(shop)) == ("Hello, Alice!", False)


def test_a_judges_own_words_about_a_document_go_with_it():
    fact = Fact(text=SECRET.text, document_id="safe")
    case = Case(request=Request(id="r", thread_id="t", message="Is it nougat?"), evidence=Snapshot.of([fact]))
    traces = Traces("safe")
    traces.add(case, Scope(**ALICE))
    grounds = [Grounds(reason="Memory has marzipan instead.", quote="marzipan"), Grounds(reason="No order is named.")]
    assert traces.removed_from(grounds) == [Grounds(reason=FORGOTTEN, quote=FORGOTTEN), grounds[1]]


def test_what_the_customer_typed_goes_even_if_no_request_recalled_the_document(till):
    shop = till()
    shop.say(SECRET.text)
    shop.agent.remember(SECRET, **ALICE)
    shop.agent.forget(**ALICE, document_id="safe")
    assert "marzipan" not in stored(shop)
