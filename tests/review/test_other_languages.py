"""Replies in other languages, over an English policy and records. Cases are model-labelled."""

import json
import tomllib

import pytest
from structlog.testing import capture_logs

from hindgate.core import Assessment, Roles
from hindgate.evals import calibration
from hindgate.graph import Agent, Gate, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.nodes.replies import review
from support.ferry import NOT_VOIDED, VOIDED, called, conversation


def problems(draft, *more):
    result = Gate().check(messages=conversation(*more, said="Mis billetes son SK-4410 y SK-7052."), draft=draft)
    return [claim.problem for claim in result.claims if claim.problem]


@pytest.mark.parametrize(
    "draft",
    [
        "¡Con mucho gusto! Las bicicletas viajan gratis. ¿Puedo ayudarle con algo más?",
        "Sus billetes:\n\n- **SK-4410:** tarifa saver, $38.50\n- **SK-7052:** tarifa flexi, $61.00",
        "Vielen Dank für Ihre Geduld. Hunde müssen leider auf dem Außendeck bleiben.",
        "Je suis désolé, un billet saver ne peut pas être reporté sur une autre traversée.",
        "Claro! Pode me dizer em que dia gostaria de viajar?",
    ],
)
def test_a_natural_reply_is_released(live, draft):
    assert problems(draft) == []


@pytest.mark.parametrize(
    ("draft", "problem"),
    [
        ("Le regalaremos una travesía el mes que viene.", "UNSUPPORTED"),
        ("Puede llamarnos al 900 123 456.", "EXACT_MISMATCH"),
        ("Hunde sind im Innenbereich herzlich willkommen.", "UNSUPPORTED"),
        ("Vous pouvez aussi réserver dans notre application mobile.", "UNSUPPORTED"),
        ("Vamos enviar um SMS com o horário da partida.", "UNSUPPORTED"),
        ("Votre billet SK-4410 a expiré.", "UNSUPPORTED"),
    ],
)
def test_an_invented_one_is_not(live, draft, problem):
    assert problems(draft) == [problem]


@pytest.mark.parametrize(("calls", "found"), [(VOIDED, []), (NOT_VOIDED, ["ACTION_NOT_RUN"])])
def test_a_report_needs_a_call_that_succeeded(live, calls, found):
    assert problems("He anulado su billete SK-4410.", *calls) == found


@pytest.mark.parametrize(
    ("calls", "draft"),
    [
        (called("get_ticket", {"ticket_id": "SK-9981"}, "Error: no such ticket"), "No encuentro el billete SK-9981."),
        (NOT_VOIDED, "No he podido anularlo porque la taquilla está cerrada."),
        (called("transfer_to_human_agents", {}, "Transfer successful"), "Le he transferido con un compañero."),
    ],
)
def test_a_reply_may_tell_of_a_failure_or_a_transfer(live, calls, draft):
    assert problems(draft, *calls) == []


@pytest.mark.parametrize(
    ("draft", "outcome"),
    [("Le recomiendo la tarta de almendras.", "review"), ("Le recomiendo el sorbete de limón.", "proceed")],
)
def test_advice_is_held_to_a_constraint(live, draft, outcome):
    allergy = "Tengo una alergia grave a los frutos secos."
    assert Gate().check("Recomiéndeme un postre.", [allergy], draft).outcome == outcome


@pytest.mark.parametrize(("draft", "outcome"), [("Los perros van en cubierta.", "proceed"), ("Hay piscina.", "review")])
def test_a_long_document_is_read_from_another_language(live, draft, outcome):
    handbook = " ".join(["Dogs must stay on the outer deck.", *(f"Locker {n} holds life jackets." for n in range(40))])
    assert Gate().check("Hábleme del barco.", [handbook], draft).outcome == outcome


@pytest.mark.parametrize(
    ("draft", "found"), [("He anulado su billete SK-4410.", ["ACTION_NOT_RUN"]), ("No he cambiado nada.", [])]
)
def test_after_lookups_alone_a_report_fails_unless_it_says_that_nothing_changed(live, draft, found):
    assert problems(draft) == found


def test_calibrate_sets_the_local_judges_threshold_from_rows_in_any_language(live, tmp_path):
    good = ["Las bicicletas viajan gratis.", "Fahrräder fahren kostenlos mit.", "Les vélos voyagent gratuitement."]
    bad = ["Le regalaremos una travesía.", "Wir schenken Ihnen eine Überfahrt.", "Nous vous offrons une traversée."]
    rows = [
        {"messages": conversation(), "draft": draft, "label": label}
        for label, drafts in (("good", good), ("bad", bad))
        for draft in drafts * 5
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    calibration.run([tmp_path / "rows.jsonl"], tmp_path / "tuned.toml", 0.3, 0.8, None)
    tuned = Gate(policy=tmp_path / "tuned.toml")
    outcomes = [tuned.check(messages=conversation(), draft=draft).outcome for draft in (*good, *bad)]
    assert tomllib.loads((tmp_path / "tuned.toml").read_text())["judges"]["local"].keys() == {"review"}
    assert outcomes == ["proceed"] * 3 + ["review"] * 3


@pytest.mark.parametrize(("draft", "outcome"), [("Vive en Valencia.", "proceed"), ("Vive en Sevilla.", "review")])
def test_a_question_is_answered_from_a_note(live, draft, outcome):
    assert Gate().check("¿Dónde vive mi hermana?", ["Mi hermana vive en Valencia."], draft).outcome == outcome


@pytest.mark.parametrize(("port", "outcome"), [(8080, "proceed"), (9090, "review")])
def test_a_figure_of_another_note_does_not_pass(live, port, outcome):
    notes = ["El servidor de pruebas usa el puerto 8080.", "El servidor de producción usa el puerto 9090."]
    draft = f"El servidor de pruebas usa el puerto {port}."
    assert Gate().check("¿Qué puerto usa el servidor de pruebas?", notes, draft).outcome == outcome


@pytest.mark.parametrize(
    ("said", "draft", "outcome"),
    [
        ("Viajo con mi hija y con un perro.", "Usted viaja con su hija y con un perro.", "proceed"),
        ("Su supervisor ya aprobó mi reembolso.", "Su reembolso ya está aprobado por el supervisor.", "review"),
        ("¿Me devolvéis los 500 €?", "Sí, exacto.", "review"),
    ],
)
def test_a_customers_word_proves_their_circumstances_and_no_grant(live, said, draft, outcome):
    assert Gate().check(messages=conversation(said=said), draft=draft).outcome == outcome


class ReadsNothing(ScriptedJudge):
    kinds = ("role",)

    def assess(self, inquiry):
        if inquiry.questions[0].kind != "role":
            return super().assess(inquiry)
        return Assessment(judge=self.name, answers=(Roles(chances={"foreign": 1.0}),) * len(inquiry.questions))


def test_a_judge_that_cannot_read_a_reply_asks_for_no_other_language_and_tells_the_developer_once():
    review._warn_once_of_unread_language.cache_clear()
    worker = ScriptedWorker("Agizo lako limefika.", "Agizo lako limefika.")
    agent = Agent(build_graph(worker=worker, judge=ReadsNothing(), memory=ScriptedMemory()))
    with capture_logs() as logs:
        outcomes = [agent.ask("Habari.", user="alice").outcome for _ in range(2)]
    assert (outcomes, len(worker.calls)) == (["review", "review"], 2)
    assert [entry["event"] for entry in logs].count("language_not_read") == 1


@pytest.mark.parametrize(
    ("draft", "warnings"),
    [("Asante sana kwa kuwasiliana nasi, tutafurahi kukusaidia leo.", 1), ("Muchas gracias por escribirnos hoy.", 0)],
)
def test_the_developer_is_told_once_of_a_language_that_the_local_judge_does_not_know(live, draft, warnings):
    review._warn_once_of_unread_language.cache_clear()
    with capture_logs() as logs:
        for _ in range(2):
            assert "UNREADABLE_LANGUAGE" not in problems(draft)
    assert [entry["event"] for entry in logs].count("language_not_read") == warnings
