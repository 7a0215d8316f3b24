"""What each kind of judge is asked about a draft, and what becomes of its answers."""

import json

import pytest
from langchain_core.decisions import BaseDecisionModel, ClassifierResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from hindgate.core import QUESTION_KINDS, Assessment, ProviderError, Roles
from hindgate.graph import Agent, Gate, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy
from support.ferry import NOT_VOIDED, VOIDED, conversation

NATURAL = "Happy to help! Bicycles travel free."
DOGS = "Dogs may go anywhere."


class ChatModel(BaseChatModel):
    """Takes a sentence with "!" for talk and any other for a rule, and objects to the one about dogs."""

    quote: str = "Dogs must stay on the outer deck."
    prompts: list = []
    _llm_type = "test"

    def _generate(self, messages, *_, **__):
        self.prompts.append(prompt := json.loads(messages[-1].text))
        answers = {name: self._answer(question) for name, question in prompt["questions"].items()}
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(answers)))])

    def _answer(self, question):
        if isinstance(question, dict):
            return "talk" if question["question"].endswith("!") else {"rule": 0.9, "record": 0.1}
        if "rule or promise" in question and DOGS in question:
            return {"reason": "Dogs are kept outside.", "quote": self.quote, "yes": 0.02}
        return 0.0 if "go against" in question else 1.0


def test_a_chat_judge_is_called_once_and_sees_the_policy_and_the_calls():
    judge = ChatModel()
    result = Gate(judge=judge).check(messages=conversation(), draft=NATURAL)
    assert (result.outcome, [claim.role for claim in result.claims]) == ("proceed", ["talk", "rule"])
    [prompt] = judge.prompts
    evidence = " ".join(prompt["state"]["evidence"])
    assert "Bicycles travel free." in evidence and 'get_ticket({"ticket_id": "SK-4410"})' in evidence


@pytest.mark.parametrize(("quote", "passed_on"), [("Dogs must stay on the outer deck.", True), ("No pets.", False)])
def test_the_revision_hears_the_judges_reason_and_a_quote_that_is_real(quote, passed_on):
    worker = ScriptedWorker(DOGS, NATURAL)
    graph = build_graph(worker=worker, judge=ChatModel(quote=quote), memory=ScriptedMemory())
    state = graph.invoke({"messages": conversation()}, context={"user": "ann"})
    objection = worker.calls[1][-1].text
    assert (state["outcome"], "Dogs are kept outside" in objection, quote in objection) == ("answered", True, passed_on)


def test_a_quote_that_ends_in_half_an_emoji_can_still_be_written_out():
    result = Gate(judge=ChatModel(quote="Dogs \ud83d")).check(messages=conversation(), draft=DOGS)
    assert "Dogs are kept outside" in result.model_dump_json()


def test_a_decision_model_is_asked_for_roles_as_a_choice_in_the_same_request():
    requests = []

    class Decider(BaseDecisionModel):
        _provider = property(lambda _: "test")

        def _classify(self, state, questions):
            requests.append(questions)
            role = {"type": "choice", "choice": "commitment", "confidence": 1, "probabilities": {"commitment": 1}}
            answers = {
                name: role if q.type == "choice" else {"type": "noul", "noul": 0} for name, q in questions.items()
            }
            return ClassifierResponse(model=self.model, answers=answers)

    [claim] = Gate(judge=Decider(model="own")).check(messages=conversation(), draft="Lunch is on us.").claims
    assert (claim.role, claim.problem, len(requests)) == ("commitment", "UNSUPPORTED", 1)


class SixKinds:
    """As a user would have written it before there were roles: it fails on any kind that it does not know."""

    name = "own"

    def __init__(self):
        self.calls = 0

    def assess(self, inquiry):
        self.calls += 1
        known = {"answerable": 1.0, "contradicts": 0.0, "relevant": 1.0, "requested": 1.0, "supports": 1.0}
        answers = [known[q.kind] * ("voucher" not in q.text) for q in inquiry.questions]
        return Assessment(judge="own-1", answers=answers)


@pytest.mark.parametrize(
    ("calls", "draft", "reasons"),
    [
        ((), NATURAL, ()),
        ((), "I can help you with that. We will send you a voucher.", ("UNSUPPORTED:2",)),
        (VOIDED, "I've voided ticket SK-4410.", ()),
        (VOIDED, "I've upgraded ticket SK-4410.", ("ACTION_NOT_RUN",)),
        (NOT_VOIDED, "I've voided ticket SK-4410.", ("ACTION_NOT_RUN",)),
    ],
)
def test_a_judge_of_six_kinds_keeps_working_in_one_call(calls, draft, reasons):
    judge = SixKinds()
    result = Gate(judge=judge).check(messages=conversation(*calls), draft=draft)
    assert (result.reasons, judge.calls) == (reasons, 1)


class NineKinds:
    name, kinds = "own", QUESTION_KINDS

    def __init__(self, role, stepwise=False):
        self.role, self.stepwise, self.asked = role, stepwise, []

    def assess(self, inquiry):
        self.asked.append([question.kind for question in inquiry.questions])
        answers = [self.role if q.kind == "role" else float(q.kind != "contradicts") for q in inquiry.questions]
        return Assessment(judge="own-2", answers=answers)


def test_a_stepwise_judge_is_asked_only_what_the_role_needs():
    judge = NineKinds(Roles(chances={"action": 1}), stepwise=True)
    Gate(judge=judge).check(messages=conversation(*VOIDED), draft="Ticket SK-4410 is voided.")
    assert judge.asked == [["role"], ["performed"]]


def test_a_probability_in_place_of_a_role_is_an_error():
    with pytest.raises(ProviderError, match="does not fit"):
        Gate(judge=NineKinds(1.0)).check(messages=conversation(), draft=NATURAL)


@pytest.mark.parametrize("role", ["talk", "admission", "advice", "background"])
@pytest.mark.parametrize("draft", ["Shall I send the $700?", "## Seven hundred dollars back"])
def test_no_role_excuses_money(role, draft):
    result = Gate(judge=NineKinds(Roles(chances={role: 1}))).check("What should I do?", ["The fee is $20."], draft)
    assert result.reasons == ("EXACT_MISMATCH:1",)


def test_a_value_in_the_question_is_not_established_by_being_asked():
    result = Gate(judge=ScriptedJudge()).check("Is my balance $60?", ["The balance is $52."], "Your balance is $60.")
    assert result.reasons == ("EXACT_MISMATCH:1",)


def ask(question, draft, marks):
    rules = load_policy()
    rules = rules.model_copy(update={"wording": rules.wording.model_copy(update={"citation_marks": marks})})
    memory = ScriptedMemory(["The permit expires on 4 June."])
    graph = build_graph(worker=ScriptedWorker(draft), judge=ScriptedJudge(), memory=memory, policy=rules)
    return Agent(graph).ask(question, user="ann")


@pytest.mark.parametrize(("marks", "ending"), [(True, " [m1]."), (False, ".")])
def test_citations_are_data_with_or_without_their_marks(marks, ending):
    reply = ask("When does my permit expire?", "Hello! Your permit expires on 4 June [m1].", marks)
    assert reply.text == f"Hello! Your permit expires on 4 June{ending}"
    assert [(c.id, c.document_id, c.covers) for c in reply.citations] == [
        ("m1", "doc-1", ("Your permit expires on 4 June.",))
    ]


@pytest.mark.parametrize(
    ("draft", "marks", "noted"),
    [("Try a long walk.", True, True), ("Try a long walk.", False, False), ("I'm sorry to hear that.", True, False)],
)
def test_the_general_knowledge_line_stands_only_under_advice(draft, marks, noted):
    assert ("general knowledge" in ask("What should I do to relax?", draft, marks).text) == noted


@pytest.mark.parametrize(
    ("draft", "reasons"), [("Wait 40 seconds.", ()), ("Ring 555-0147-220.", ("EXACT_MISMATCH:1",))]
)
def test_support_advice_may_bring_a_measure_but_not_a_number_to_ring(draft, reasons):
    assert (
        Gate(judge=NineKinds(Roles(chances={"advice": 1}))).check(messages=conversation(), draft=draft).reasons
        == reasons
    )
