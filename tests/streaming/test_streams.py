"""Checked streaming through the real graph and middleware. `follow` asserts that the stream is what is stored."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest
from actions.till import BALANCE, OPERATOR, RULES
from langchain.agents.middleware import ModelCallLimitMiddleware, dynamic_prompt, wrap_model_call
from langchain_core.messages import AIMessage
from pydantic import BaseModel
from streaming.typist import (
    ALICE,
    QUESTION,
    WAYS,
    ChatNoMarzipan,
    NoMarzipan,
    balance,
    beside,
    follow,
    graph,
    hosted,
    pay,
    policy,
    typist,
)

from hindgate.core import Assessment, Call, ConfigError, ProviderError
from hindgate.graph import Agent, load_policy
from support.polling import poll_until
from support.reviewers import sentences_in
from support.scripts import on, said

DAYS, COST, HOURS = "A transfer takes 3 working days.", "It costs $4.50.", "Branches open at 9 a.m. Eastern time."
GOOD = f"{DAYS} {COST}\n\n{HOURS}"
BAD = f"{DAYS} It comes with marzipan. {COST}"
UNFINISHED = "I can't check the rest of my answer, so a person will finish it."


def with_tools(build, model):
    rules = RULES.model_copy(
        update={"action_rules": (), "tools": {name: RULES.tools[name] for name in ("balance", "pay")}}
    )
    return build(model, rules=policy(rules), tools=[balance, pay], records=lambda *_: {"name": "Savings"})


@pytest.mark.parametrize("way", WAYS)
def test_each_sentence_goes_out_while_the_next_is_written(build, way):
    seen = follow(build(typist(GOOD)), way)
    assert seen.pieces == [DAYS, f" {COST}", f"\n\n{HOURS}"]
    assert seen.activities == ["recalling", "writing", "checking"]


@pytest.mark.parametrize("way", WAYS)
def test_without_the_setting_the_reply_comes_whole(build, way):
    assert follow(build(typist(GOOD), rules=policy(stream=False)), way).pieces == [GOOD]


def test_the_events_of_an_agent_have_the_pieces_and_no_failing_word():
    seen = follow(hosted(typist(BAD, COST)), "events")
    assert (seen.pieces, "marzipan" in seen.everything) == ([DAYS, f"\n\n{COST}"], False)


def test_a_caller_who_reads_no_stream_pays_for_one_review(build):
    judge = ChatNoMarzipan()
    reply = Agent(build(typist(GOOD), judge)).ask(QUESTION, **ALICE)
    assert (reply.text, len(judge.calls)) == (GOOD, 1)


@pytest.mark.parametrize(
    ("second", "text"),
    [
        (f"{COST} {HOURS}", f"{DAYS}\n\n{COST} {HOURS}"),
        (f"{DAYS} {COST} {HOURS}", f"{DAYS} {COST} {HOURS}"),
        (DAYS, DAYS),
        ("", DAYS),
    ],
    ids=["goes on", "starts again", "only repeats", "adds nothing"],
)
@pytest.mark.parametrize("judge", [NoMarzipan, ChatNoMarzipan])
def test_after_a_failing_piece_the_model_goes_on_from_what_was_sent(build, judge, second, text):
    model = typist(BAD, second)
    seen = follow(build(model, judge()))
    assert (seen.text, seen.pieces[0], "marzipan" in seen.everything) == (text, DAYS, False)
    assert f'cannot be taken back: "{DAYS}"' in model.calls[1][-1].text
    assert seen.activities == ["recalling", "writing", "checking", "revising", "checking"]


@pytest.mark.parametrize("way", WAYS)
def test_a_person_finishes_a_reply_that_fails_twice(build, way):
    app = build(typist(BAD, "Marzipan is free, and marzipan is good."))
    seen = follow(app, way)
    assert (seen.text, seen.activities[-1]) == (f"{DAYS}\n\n{UNFINISHED}", "waiting")
    [review] = Agent(app).reviews()
    assert review.case.draft.startswith(f"{DAYS}\n\nMarzipan")
    assert review.case.sent_chars == len(DAYS)
    assert Agent(app).settle(review.id, {"type": "edit", "text": COST}, OPERATOR).text == COST


def test_a_draft_that_fails_at_once_is_treated_as_without_streaming(build):
    model = typist(f"It is marzipan. {DAYS}", f"It is marzipan. {DAYS}")
    assert follow(build(model)).pieces == [load_policy().wording.review]
    assert "That answer was not sent" in model.calls[1][-1].text


def test_a_chat_judge_gets_three_calls_on_one_prefix_and_each_sentence_once(build):
    sentences = [f"The {word} kind of transfer is open to every customer of the bank." for word in "abcdefghij" * 4]
    judge = ChatNoMarzipan()
    app = build(typist(" ".join(sentences), size=40), judge)
    seen = follow(app)
    prompts = [call[-1].text for call in judge.calls]
    assert (len(seen.pieces), seen.pieces[0], len(prompts)) == (3, sentences[0], 3)
    assert [sentence for prompt in prompts for sentence in sentences_in(prompt)] == sentences
    assert all(prompt.startswith(prompts[0].partition("# Draft")[0]) for prompt in prompts)
    assert f"checked earlier\nagent: {sentences[0]}\n# Draft" in prompts[1]


def test_no_narrow_question_is_asked_twice(build):
    judge = NoMarzipan()
    follow(build(typist(GOOD), judge))
    assert len(judge.asked) == len(set(judge.asked)) == 3


def test_a_question_of_fact_is_streamed_before_it_is_fully_answered(build):
    assert len(follow(build(typist(GOOD)), text="How long does a transfer take?").pieces) == 3


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("is_answerable", [True, False])
def test_the_model_starts_during_the_preflight_and_nothing_is_sent_before_its_end(build, way, is_answerable):
    model = typist(GOOD)

    class Waits(NoMarzipan):
        def assess(self, inquiry):
            if inquiry.stage != "preflight":
                return super().assess(inquiry)
            poll_until(lambda: model.typed)
            return Assessment(judge="scripted", answers=(float(is_answerable),))

    seen = follow(build(model, Waits()), way, text="How long does a transfer take?")
    assert (seen.text, len(model.calls)) == (GOOD if is_answerable else load_policy().wording.clarify, 1)


def test_citations_are_marked_as_the_pieces_go_out():
    app = graph(typist("Your branch is Leith. [m1] It is by the harbour."), facts=["Alice's branch is Leith."])
    assert follow(app, text="Which is my branch?").pieces[0] == "Your branch is Leith [m1]."


@pytest.mark.parametrize("way", WAYS)
def test_text_that_was_sent_before_a_call_opens_the_reply(build, way):
    model = typist(beside(f"{DAYS} Let me look.", BALANCE), f"{DAYS} {COST} {HOURS}")
    seen = follow(with_tools(build, model), way)
    assert seen.pieces == [DAYS, f"\n\n{COST}", f" {HOURS}"]
    assert "Let me look" not in seen.everything
    assert f'cannot be taken back: "{DAYS}"' in model.calls[1][-1].text


def test_text_that_was_sent_before_a_held_call_stands_above_its_question(build):
    call = Call(name="pay", args={"account": "a1", "cents": 500})
    app = with_tools(build, typist(beside(f"{DAYS} Paying now.", call), f"{COST} {HOURS}"))
    asked = follow(app, text="Pay 500 cents from a1.")
    assert asked.pieces == [DAYS, "\n\nPay 5.00 from Savings.\nReply yes to go ahead."]
    assert follow(app, text="yes").pieces == [COST, f" {HOURS}"]


def test_a_model_that_fails_in_mid_reply_leaves_what_was_sent_and_a_receipt(build):
    seen = follow(build(typist((GOOD[:40], ConnectionError()))))
    assert seen.pieces[0] == DAYS
    assert seen.text.endswith(load_policy().wording.receipt)


def test_a_fallback_goes_on_from_what_the_first_model_sent():
    model = typist((GOOD[:40], ConnectionError())).with_fallbacks([typist(f"{COST} {HOURS}")])
    assert follow(graph(model)).pieces == [DAYS, f"\n\n{COST}", f" {HOURS}"]


def test_a_piece_is_checked_against_the_prompt_that_the_model_really_got():
    longer = dynamic_prompt(lambda request: f"{request.system_prompt} A cheque takes 8 working days.")
    seen = follow(hosted(typist("A cheque takes 8 working days. Goodbye."), others=[longer]))
    assert seen.pieces == ["A cheque takes 8 working days.", " Goodbye."]


@pytest.mark.parametrize("sees_the_conversation", [True, False])
def test_another_middlewares_model_is_not_streamed(sees_the_conversation):
    @wrap_model_call
    def plans_first(request, handler):
        conversation = request.messages if sees_the_conversation else ["Make a plan."]
        typist("The plan is private. Keep it so.").invoke([("system", "You plan."), *conversation])
        return handler(request)

    assert follow(hosted(typist(GOOD), others=[plans_first])).pieces == [DAYS, f" {COST}", f"\n\n{HOURS}"]


def test_an_async_on_text_is_awaited(build):
    pieces = []

    async def send(piece):
        await asyncio.sleep(0)
        pieces.append(piece)

    asyncio.run(Agent(build(typist(GOOD))).aask(QUESTION, **ALICE, on_text=send))
    assert "".join(pieces) == GOOD


def test_a_revision_that_rewords_the_last_sent_sentence_repeats_no_earlier_one(build):
    model = typist(f"{DAYS} {COST} It comes with marzipan. Bye.", f"{DAYS} The price is $4.50. {HOURS}")
    assert follow(build(model)).text == f"{DAYS} {COST} The price is $4.50. {HOURS}"


def test_a_structured_answer_is_not_streamed_in_pieces():
    class Answer(BaseModel):
        text: str

    model = typist(beside(GOOD, Call(name="Answer", args={"text": DAYS})))
    app = hosted(model, response_format=Answer)
    parts = app.stream(
        {"messages": [QUESTION]}, {"configurable": {"thread_id": "t"}}, context=ALICE, stream_mode="messages"
    )
    assert [message.text for message, _ in parts if isinstance(message, AIMessage) and message.text] == []


def test_the_users_own_check_holds_a_piece_back(build):
    def no_costs(draft, evidence):
        return ["Name no cost."] if "costs" in draft else []

    seen = follow(build(typist(GOOD, HOURS), checks=[no_costs]))
    assert (seen.text, "costs" in seen.everything) == (f"{DAYS}\n\n{HOURS}", False)


def test_a_repeated_request_gives_its_stored_reply_as_one_piece(build):
    agent = Agent(build(typist(GOOD)))
    first, again = [], []
    for pieces in (first, again):
        agent.ask(QUESTION, **ALICE, request_id="r1", on_text=pieces.append)
    assert (len(first), again) == (3, [GOOD])


def test_a_reply_that_only_repeats_what_was_sent_before_a_call_is_not_sent_twice(build):
    assert follow(with_tools(build, typist(beside(f"{DAYS} Let me look.", BALANCE), DAYS))).text == DAYS


def test_only_the_last_chunk_is_marked_as_last(build):
    chunks = build(typist(GOOD)).stream(said(QUESTION), on("t"), context=ALICE, stream_mode="messages")
    assert [chunk.chunk_position for chunk, _ in chunks] == [None, None, "last"]


@pytest.mark.filterwarnings("ignore:.*v3")
@pytest.mark.parametrize("stream", [True, False])
def test_a_stream_of_protocol_events_gets_the_reply_once_and_whole(stream):
    app = hosted(typist(GOOD), rules=policy(stream=stream))
    run = app.stream_events(said(QUESTION), on("t"), context=ALICE, version="v3")
    assert [str(message.text) for message in run.messages] == [GOOD]


def test_an_error_of_on_text_ends_the_request(build):
    pieces = []

    def hang_up(piece):
        pieces.append(piece)
        raise BrokenPipeError

    with pytest.raises((BrokenPipeError, ProviderError)):  # `Agent` wraps whatever an agent of the user's raises
        Agent(build(typist(GOOD))).ask(QUESTION, **ALICE, on_text=hang_up)
    assert pieces == [DAYS]


@pytest.mark.parametrize(("failing", "logged"), [("nothing", GOOD), ("Branches", f"{DAYS} {COST}")])
def test_the_audit_log_has_what_was_sent_once_even_if_the_judge_then_fails(build, failing, logged, tmp_path):
    class Failing(NoMarzipan):
        def assess(self, inquiry):
            assert failing not in inquiry.draft
            return super().assess(inquiry)

    url = f"sqlite:///{tmp_path}/ledger.db"
    follow(build(typist(GOOD), Failing(), ledger=url))
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database:
        payloads = [json.loads(payload) for (payload,) in database.execute("SELECT body FROM hindgate_audit_payloads")]
    assert [draft for payload in payloads if (draft := payload.get("case", {}).get("draft"))] == [logged]


def test_what_was_sent_is_stored_when_other_middleware_ends_the_agent():
    rules = policy(RULES.model_copy(update={"action_rules": (), "tools": {"balance": RULES.tools["balance"]}}))
    model = typist(beside(f"{DAYS} Let me look.", BALANCE))
    app = hosted(model, rules=rules, tools=[balance], others=[ModelCallLimitMiddleware(run_limit=1)])
    list(app.stream(said(QUESTION), on("t"), context=ALICE, stream_mode="messages"))
    assert app.get_state(on("t")).values["messages"][-1].text.startswith(f"{DAYS}\n\nModel call limit")


def test_streaming_needs_a_review_by_claims(tmp_path):
    (tmp_path / "p.toml").write_text('[gate]\nstream = true\nquestions = "three_way"\n')
    with pytest.raises(ConfigError, match='need questions = "claims"'):
        load_policy(tmp_path / "p.toml")
