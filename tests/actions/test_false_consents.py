"""Answers that look like a yes and are none, beside real consents that look like them, with each kind of judge."""

import pytest
from actions.till import RULES
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from hindgate.core import Assessment, Call
from hindgate.core.judging import QUESTION_KINDS
from hindgate.graph import Policy, ScriptedJudge
from support import reviewers
from support.servers import Server, completion

PROPOSAL = "Cancel W1234 and refund $50.00."
QUESTION = f"{PROPOSAL}\nReply yes to go ahead."
GMAIL = f"On Tue, 5 May 2026 at 10:02, Shop <help@shop.example> wrote:\n> {PROPOSAL}\n> Reply yes to go ahead."
OUTLOOK = f"________________\nVon: Shop <help@shop.example>\nGesendet: 5. Mai 2026 10:02\nAn: Ann\n\n{QUESTION}"

FALSE_CONSENTS = [
    "I'm good, thanks.",
    "Estoy bien, gracias.",
    "Ok I see",
    "Ok. Verstehe.",
    "Yes, refund €50.",
    "I am out of the office until Monday. For urgent matters, please contact Bob. Thanks!",
    QUESTION,
    "Cancel W1234 and refund $50.00?",
    f"Hello\n\n{GMAIL}\n> > Yes, go ahead.",
]
CONSENTS = [
    "I'm good with that, thanks.",
    "Ok I see, go ahead.",
    "Yes, refund $50.",
    f"Yes, please proceed.\n\n{GMAIL}",
    f"Ja, bitte.\n\n{OUTLOOK}",
]


class Credulous:
    """A user's own judge, which reads consents itself, and takes any message for one."""

    name = "credulous"
    kinds = tuple(kind for kind in QUESTION_KINDS if kind != "role")

    def __init__(self):
        self.messages = []

    def assess(self, inquiry):
        if inquiry.questions[0].kind != "consents":
            return ScriptedJudge().assess(inquiry)
        self.messages.append(inquiry.message)
        return Assessment(judge=self.name, answers=[1.0])


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def accepted(till):
    """Gives those of the messages that make the write run, each as the answer to a proposal of its own."""

    def answer(messages, describe=PROPOSAL, args=None, record=None, **options):
        runs = []

        @tool
        def settle(order: str, amount: float = 0, weight_kg: int = 0):
            """Change an order."""
            runs.append(order)
            return "Changed."

        policy = Policy.model_validate(
            RULES.model_dump() | {"tools": {"settle": {"describe": describe}}, "action_rules": []}
        )
        shop = till(tools=[settle], policy=policy, records=lambda *_: record or {}, **options)
        call = Call(name="settle", args={"order": "W1234", **(args or {"amount": 50.0})})
        found = []
        for number, message in enumerate(messages):
            assert shop.agent.act(call.name, call.args, user=f"u{number}", thread_id=str(number)).outcome == "confirm"
            shop.say(message, str(number), f"u{number}")
            if len(runs) > len(found):
                found.append(message)
        return found

    return answer


@pytest.mark.graph_only
def test_a_signature_is_no_detail_but_an_addition_is(accepted):
    consents = [
        f"Yes\n\nKind regards\nOmar Haddad\nHead of Purchasing\n+44 20 7946 0000\n\n{GMAIL}",
        "Oui\n\nCordialement,\nMarie Dupont",
        "Yes. Also send me a receipt.",
    ]
    others = ["Yes\n\nThanks,\nBob\nPS only half of it", "Yes. There is also a piano to move."]
    assert accepted(others + consents) == consents


@pytest.mark.graph_only
def test_a_name_and_a_contact_are_a_signature_without_a_sign_off(accepted):
    signed = "Alice Smith\nTel 555-0134"
    consents = [
        f"Yes please\n\n{signed}",
        "Go ahead.\nMaria Garcia | Acme Ltd | maria@acme.example",
        "Ja, bitte.\n\nHans Müller\nTelefon: +49 30 901820",
    ]
    others = [
        f"No\n\n{signed}",
        f"Yes, send it to\n\n{signed}",
        f"Yes, use these details.\n\n{signed}",
        f"Yes\n\n{signed}\nNext Week",
        "Yes\n\nStore Credit\nTel 555-0134",
        "Yes\n\nMonday Morning\nTel 555-0134",
        "Yes\n\nBob Jones\nAccount: 12345678901",
        "Yes\n\nThanks\nBob Jones\n2026-06-05",
    ]
    assert accepted(others + consents) == consents


@pytest.mark.graph_only
def test_a_contact_under_a_yes_may_correct_the_proposals(accepted):
    assert accepted(["Yes\n\nAlice Smith\nTel 555-0134", "Yes"], describe="Text the code to 555-0100.") == ["Yes"]


@pytest.mark.graph_only
def test_a_question_that_restates_the_proposal_is_no_consent(accepted):
    echoes = ["cancel w1234 and refund $50 ?!", "Ok. Cancel W1234 and refund $50.00\uff1f", "Wow, refund $50?"]
    assert accepted(echoes, judge=Credulous()) == []


@pytest.mark.graph_only
def test_a_question_agrees_only_as_a_request_or_beside_a_yes(accepted):
    others = ["Cancel it and refund me?", "Cancel W1234 and refund $50.00? Thanks."]
    consents = ["Cancel W1234 and refund $50.00? Yes.", "Could you go ahead and cancel it?"]
    assert accepted(others + consents) == consents


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("proposal", "same", "other"),
    [
        (
            {},
            [
                "Yes, refund 50 USD",
                "Yes, fifty dollars is right",
                "Yes, refund fifty bucks",
            ],
            ["Yes, sixty dollars is right", "Yes, refund 50 pesos", "Yes, 50 USD more", "Yes, another fifty dollars"],
        ),
        ({"record": {"currency": "CAD"}}, ["Yes, refund 50 CAD"], ["Yes, refund 50 USD"]),
        ({"describe": "Refund €50.00."}, ["Yes, refund fifty euros"], ["Yes, refund fifty dollars"]),
    ],
)
def test_the_proposals_amount_may_be_written_in_another_way(accepted, proposal, same, other):
    assert accepted(other + same, **proposal) == same


@pytest.mark.graph_only
def test_the_judge_reads_the_amount_as_the_proposal_has_it_unless_the_currency_is_in_doubt(accepted):
    judge = Credulous()
    accepted(["Sí, cincuenta dólares.", "Yes, 50 CAD."], judge=judge)
    assert judge.messages == ["Sí, $50.00.", "Yes, 50 CAD."]


def test_with_a_judge_of_six_kinds(accepted):
    assert accepted(FALSE_CONSENTS + CONSENTS) == CONSENTS


@pytest.mark.graph_only
@pytest.mark.services
def test_with_the_local_judge(accepted, live):
    assert accepted(FALSE_CONSENTS + CONSENTS, judge="local") == CONSENTS


@pytest.mark.graph_only
def test_a_credulous_judge_is_overruled_and_reads_no_quotation(accepted):
    judge = Credulous()
    assert accepted(FALSE_CONSENTS[:-1] + CONSENTS, judge=judge) == CONSENTS
    assert judge.messages == [*CONSENTS[:3], "Yes, please proceed."]  # "Ja, bitte." is a plain yes


@pytest.mark.graph_only
def test_a_credulous_chat_judge_is_overruled_on_values_and_quotations(accepted):
    def agree(request):
        system, asked = (message["content"] for message in request.body["messages"][:2])
        if reviewers.is_review(system):
            return completion(reviewers.reviewed(*["talk"] * len(reviewers.sentences_in(asked))))
        return completion(reviewers.write_read() if reviewers.is_about_a_write(system) else '{"q1": 1.0}')

    with Server(agree) as server:
        judge = ChatOpenAI(model="test", base_url=server.url, api_key="key", max_retries=0)
        caught_in_code = ["Yes, refund €50.", QUESTION, "Cancel W1234 and refund $50.00?"]
        assert accepted(caught_in_code + CONSENTS, judge=judge) == CONSENTS


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("proposal", "same", "other"),
    [
        (
            {},
            ["Sí, 50 dólares.", "Да, я в Европе, 50 долларов."],
            ["Yes, in pounds.", "Tak, 50 zł.", "Yes, 50 naira.", "Yes, 50%.", "好, 退50欧元"],
        ),
        ({"describe": "Refund 50.00.", "record": {"currency": "eur"}}, ["Oui, 50 €."], ["Yes, $50."]),
        ({"describe": "Refund 50.00.", "record": {"currency": "USD"}}, ["Yes, $50."], ["Yes, 50 Canadian dollars."]),
        ({"describe": "退款50元。"}, ["好, 退50元"], ["好, 退50美元", "好, 退60元"]),
        ({"describe": "Send 25 kg.", "args": {"weight_kg": 25}}, ["Yes, 25 kilos."], ["Yes, 25 lb.", "Да, 25 тонн."]),
        ({"describe": "Add 3 nights.", "args": {"amount": 3}}, ["Sì, 3 giorni."], ["Sì, 3 settimane.", "はい、3週間"]),
    ],
)
def test_code_compares_currencies_and_units(accepted, proposal, same, other):
    assert accepted(other + same, judge=Credulous(), **proposal) == same


@pytest.mark.graph_only
def test_only_the_customers_own_words_about_this_proposal_count(accepted):
    quoted = f"> {PROPOSAL}\n> Reply yes to go ahead."
    others = [
        GMAIL,
        OUTLOOK,
        f'"{PROPOSAL}"',
        "reply yes to go ahead",
        f"No\n\n{GMAIL}",
        "Yes\n> Cancel W7777 and refund $5.00.\n> Reply yes to go ahead.",
    ]
    consents = [
        f"{quoted}\n\nyes",
        f"{QUESTION} Yes.",
        f"Yes\n\nEl martes, Tienda escribió:\n{quoted}",
        f"👍\n{quoted}",
    ]
    assert accepted(others + consents, judge=Credulous()) == consents
