"""Our own sentences, and the values in a description, follow the customer's language."""

import re
import textwrap
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from actions.till import ALICE, PAY, RULES, TIP, Till, pay
from fastapi.testclient import TestClient

from hindgate.app.service.app import create_app
from hindgate.core import Call, ConfigError, InputError
from hindgate.core.actions import Action
from hindgate.graph import load_policy
from hindgate.policies.actions.descriptions import describe
from hindgate.policies.consent import agreement, shown_values
from hindgate.policies.conversation import language, speech
from hindgate.policies.policy import Policy
from hindgate.policies.wording.sentences import ENGLISH
from hindgate.policies.wording.translations import SHIPPED

SPANISH = "Hola, quiero pagar mi factura de este mes."
GERMAN = "Ich möchte bitte meine Rechnung bezahlen."
PASTED = "The payment could not be processed because the card was declined by the bank."
IN_TWO = """
[tools.pay.describe]
en = "Pay {args.cents:money} from {record.name}."
es = "Pagar {args.cents:money} desde {record.name}."
"""
ASKED_IN_SPANISH = "Pagar 10,00 desde Savings.\nResponda sí para continuar."


@pytest.fixture
def policy(tmp_path):
    def load(text, base=None):
        path = tmp_path / "languages.toml"
        parent = "" if base else f"extends = '{Path(__file__).with_name('till.toml')}'\n"
        path.write_text(parent + text)
        return load_policy(path, base=base)

    return load


def say_in(shop, stated, text="Pay my bill."):
    if type(shop) is Till:
        return shop.agent.ask(text, **ALICE, thread_id="t", language=stated)
    return shop.say(text, language=stated)


def test_a_spanish_customer_is_asked_in_spanish_and_an_operator_reads_english(till, policy):
    shop = till(PAY, policy=policy(IN_TWO))
    reply = shop.say(SPANISH)
    assert reply.text == ASKED_IN_SPANISH
    assert shop.ledger.review(reply.review_id).action.description == "Pay 10.00 from Savings."
    assert shop.say("¡Sí, por favor!").calls[0].description == "Pagar 10,00 desde Savings."
    assert shop.paid == [1000]


def test_calling_code_states_the_language_and_a_change_of_it_voids_no_approval_and_hides_no_repeat(till, policy):
    shop = till(PAY, "Happy to help.", PAY, policy=policy(IN_TWO))
    assert say_in(shop, "es_ES").text == ASKED_IN_SPANISH
    say_in(shop, "de", "Ja")
    assert shop.paid == [1000]
    assert say_in(shop, "de").text.splitlines() == [
        "Pay 10,00 from Savings.",
        "Das wurde bereits einmal ausgeführt.",
        "Antworten Sie mit Ja, um fortzufahren.",
    ]
    assert say_in(shop, "fr", "Non, merci.").calls[0].status == "rejected"
    assert shop.paid == [1000]


def test_a_rules_reason_to_confirm_is_given_by_language(till, policy):
    rule = """
    [[action_rules]]
    name = "most_of_it"
    tools = ["pay"]
    require = "args.cents < 1000"
    otherwise = "confirm"
    message = { en = "You have {record.cents:money}.", es = "Tiene {record.cents:money}." }
    """
    shop = till(PAY, policy=policy(IN_TWO + rule))
    assert shop.say(SPANISH).text.splitlines()[1] == "Tiene 100,00."
    shop.say("si")
    assert shop.paid == [1000]


def test_a_yes_above_our_quoted_question_counts_only_for_that_proposal(till, policy):
    shop = till(PAY, PAY, policy=policy(IN_TWO))
    shop.say(SPANISH)
    shop.say("Sí\n\n> Pagar 99,00 desde Savings.\n> Responda sí para continuar.")
    assert shop.paid == []
    shop.say("Sí\n\n> Pagar 10,00 desde Savings.\n> Responda sí para continuar.")
    assert shop.paid == [1000]


def test_a_review_that_expires_later_keeps_the_requests_language(till, policy):
    shop = till(PAY, policy=policy(IN_TWO))
    review_id = shop.say(SPANISH).review_id
    shop.ahead = timedelta(hours=1)
    shop.agent.recover()
    assert shop.ledger.review(review_id).reply.text.splitlines() == [
        "No realizado: Pagar 10,00 desde Savings.",
        SHIPPED["es"]["expired"],
    ]


def test_a_receipt_is_in_the_customers_language_and_the_ledger_keeps_it(till):
    shop = till(TIP, RuntimeError("down"))
    reply = shop.say(GERMAN)
    assert reply.text.splitlines() == ["Erledigt: Tip:", "- Account: a1", "- Amount: 1,00", SHIPPED["de"]["receipt"]]
    [effect] = shop.ledger.effects_near(shop.ledger.threads.scope("t"), "t")
    assert (effect.language, effect.translation) == ("de", "Tip:\n- Account: a1\n- Amount: 1,00")


def test_a_confidential_amount_does_not_get_out_in_another_languages_form(till, policy):
    text = '[confidential]\nfields = ["margin"]\n[tools.pay]\ndescribe = "Pay {args.cents:money}: {record.terms}"'
    shop = till(PAY, policy=policy(text))
    shop.account["terms"] = {"margin": 731.25, "days": 30}
    reply = shop.say(SPANISH)
    assert reply.outcome == "confirm" and "731" not in reply.text


@pytest.mark.graph_only
def test_a_records_exact_number_is_translated_too(till, policy):
    shop = till(PAY, policy=policy('[tools.pay]\ndescribe = "Pay {args.cents:money} at {record.rate}."'))
    shop.account["rate"] = Decimal("1.50")
    assert shop.say(GERMAN).text.startswith("Pay 10,00 at 1,5.")


@pytest.mark.graph_only
@pytest.mark.parametrize("route", ["/api/ask", "/api/ask/stream"])
def test_a_client_of_the_service_states_the_language(till, policy, route):
    app = create_app(till(PAY, policy=policy(IN_TWO)).agent)
    client = TestClient(app, base_url="http://127.0.0.1:8377", client=("127.0.0.1", 1234))
    body = {"message": "Pay my bill.", **ALICE}

    assert client.post(route, json=body | {"language": "Spanish"}).status_code == 422
    assert "Pagar 10,00 desde Savings." in client.post(route, json=body | {"language": "es_ES"}).text


@pytest.mark.graph_only
def test_a_stated_language_must_be_a_tag(till):
    with pytest.raises(InputError, match="language tag"):
        say_in(till(), "Spanish")


@pytest.mark.parametrize(
    ("messages", "chosen"),
    [
        ([SPANISH, "ok", "W1234"], "es"),
        ([SPANISH, PASTED], "es"),
        ([f"No puedo pagar con mi tarjeta, y aparece esto: {PASTED}"], "es"),
        (["Hello, is anyone there?", SPANISH, "Necesito pagar hoy con mi tarjeta."], "es"),
        ([PASTED, PASTED, PASTED, SPANISH, "ok", "Quiero que me devuelvan todo el dinero que he pagado."], "es"),
        ([GERMAN, GERMAN, "Sorry, can we use English please?"], None),
        ([PASTED, PASTED, "Perdón, ¿podemos hablar en español?"], "es"),
        (["I would like to change my address.", "Calle de la Paz 12, Madrid"], None),
        (["Juan Carlos de la Cruz"], None),
        (["Hola! I need to cancel my order."], None),
        (["Ik wil graag mijn bestelling annuleren."], None),
        (["Je veux annuler ma commande"], "fr"),
        (["Quero cancelar o meu pedido"], "pt"),
        (["Voglio annullare il mio ordine"], "it"),
        (["", "\x00\x85\ufffe a b c"], None),
    ],
)
def test_the_language_is_that_of_the_customers_own_words(messages, chosen):
    assert language.choose(None, messages, ENGLISH) == chosen


@pytest.mark.parametrize("tag", list(SHIPPED))
def test_each_shipped_language_is_whole_and_the_word_that_it_asks_for_is_a_plain_yes(tag):
    wording = load_policy().wording.in_language(tag)
    sentence_keys = type(wording).model_fields.keys() - {"language", "detect_language", "citation_marks"}
    assert tag == "en" or SHIPPED[tag].keys() == sentence_keys
    for question in (wording.confirm, wording.confirm_several):
        assert wording.yes_value in re.findall(r"\w+", question.lower())
    assert (speech.consent(wording.yes_value), speech.consent(wording.no_value)) == (True, False)
    assert speech.consent(f"{wording.yes_value} 60") is speech.consent(f"{wording.yes_value}?") is None


def test_the_default_policys_sentences_are_not_taken_for_a_companys_own():
    assert load_policy().wording == ENGLISH


def test_a_companys_own_sentence_stays_until_it_gives_that_language_one(policy):
    wording = policy('[wording]\nconfirm = "Say YES!"\n[wording.de]\nconfirm = "Sag JA!"').wording
    spanish = wording.in_language("es")
    assert (spanish.confirm, spanish.done, wording.in_language("de-AT").confirm) == ("Say YES!", "Hecho:", "Sag JA!")


def test_a_policy_names_its_own_language_and_adds_one(policy):
    wording = policy('[wording]\nlanguage = "es-MX"\n[wording.nl]\nconfirm = "Antwoord ja."').wording
    assert language.choose(None, [SPANISH], wording) is language.choose("ja", [GERMAN], wording) is None
    assert language.choose(None, ["mi factura está mal"], wording) is None
    assert describe(pay(125050), {}, "{args.cents:money}", None, wording.in_language(None)) == "1,250.50"
    dutch = wording.in_language(language.choose(None, ["Ik wil graag mijn bestelling annuleren."], wording))
    assert (dutch.confirm, dutch.done) == ("Antwoord ja.", "Hecho:")
    assert wording.in_language(language.choose(None, [PASTED], wording)).done == "Done:"
    assert language.choose(None, [GERMAN], policy("[wording]\ndetect_language = false").wording) is None


def test_a_policy_stores_only_the_new_keys_that_it_uses_and_opens_again(policy):
    assert not re.search("language|confirm_several|yes_value", RULES.model_dump_json())
    rules = policy(IN_TWO + '[wording.nl]\ndone = "Klaar:"')
    assert Policy.model_validate_json(rules.model_dump_json()).version == rules.version
    assert policy("[gate]\nrevisions = 0", base=rules).tools["pay"].template_in("es").startswith("Pagar")
    assert policy('[tools.pay]\ndescribe = "Pay."', base=rules).tools["pay"].template_in("es") is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[wording]\nconfrim = "x"', "confrim: unknown key"),
        ('[wording.spanish]\nconfirm = "x"', "'spanish' is no language"),
        ('[wording.pt_br]\nconfirm = "x"', "as 'pt-BR'"),
        ('[wording.es]\nconfrim = "x"', "es.confrim: unknown key"),
        ('[wording.es]\nconfirm = ""', "es.confirm"),
        ('[wording]\nlanguage = "xx"', "'xx' is no language"),
        ('[tools.pay]\ndescribe = { es = "Pagar." }', "no text in en"),
        ('[tools.pay]\ndescribe = { en = "Pay {args.cents}.", es = "Pagar." }', "same fields"),
        ('[tools.pay]\ndescribe = { en = "Pay.", es = "Pagar {cents}." }', "must be {args.NAME}"),
    ],
)
def test_a_bad_language_table_fails_at_load(policy, text, complaint):
    with pytest.raises(ConfigError, match=re.escape(complaint)):
        policy(text)


BOOK = Call(name="book", args={"at": "2027-03-05T14:30:00", "fee_cents": 125050, "currency": "EUR", "insured": True})


@pytest.mark.parametrize(
    ("tag", "day", "fee", "yes"),
    [
        ("en-GB", "5 March 2027 at 2:30 PM", "€1,250.50", "yes"),
        ("es", "5 de marzo de 2027, 14:30", "1.250,50\xa0€", "sí"),
        ("de", "5. März 2027, 14:30", "1.250,50\xa0€", "ja"),
        ("fr", "5 mars 2027, 14:30", "1\xa0250,50\xa0€", "oui"),
        ("pt", "5 de março de 2027, 14:30", "€\xa01.250,50", "sim"),
        ("it", "5 marzo 2027, 14:30", "1.250,50\xa0€", "sì"),
    ],
)
def test_values_are_written_in_the_language_and_read_back_as_the_same(tag, day, fee, yes):
    shown = describe(BOOK, {}, None, None, ENGLISH.in_language(tag))
    assert shown == f"Book:\n- At: {day}\n- Currency: EUR\n- Fee: {fee}\n- Insured: {yes}"
    action = Action(call=BOOK, description=describe(BOOK, {}, None), translation=shown)
    assert agreement.differences(f"{yes}, {fee}, {day}", action, "", (), {}) == []
    assert agreement.differences(f"{yes}, {fee.replace('250', '350')}", action, "", (), {})
    assert agreement.differences(f"{yes}, {day.replace('5', '6')}", action, "", (), {})


def test_a_receipt_in_any_language_is_no_offer():
    reply = "Erledigt: Tip:\n- Amount: 1,00\nNon effectué : Pay 10,00.\nShall I pay?"
    assert shown_values.without_receipts(reply, RULES) == "Shall I pay?"


@pytest.mark.parametrize("stated", ["en", "de"])
def test_a_yes_above_a_quoted_list_of_writes_agrees_to_all(till, stated):
    shop = till([PAY, pay(2000)])
    question = say_in(shop, stated).text
    assert question.endswith(ENGLISH.in_language(stated).confirm_several)
    shop.say(f"{ENGLISH.in_language(stated).yes_value}\n\n{textwrap.indent(question, '> ')}")
    assert shop.paid == [1000, 2000]
