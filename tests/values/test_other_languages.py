"""Times, ids, dates and amounts pass as other languages write them, and wrong ones still fail."""

import pytest


@pytest.mark.parametrize(
    ("text", "right", "other"),
    [
        ("Sale a las 19.", "19:00", "18:00"),
        ("Sale a las 19 con Ana.", "19:00", "19:30"),
        ("Sale a las 7 de la tarde.", "19:00", "20:00"),
        ("Llega entre las 9 y las 19 horas.", "09:00-19:00", "09:00-18:00"),
        ("Abre de 8 a 14.", "08:00-14:00", "08:00-15:00"),
        ("Parte às 13h.", "13:00", "01:00"),
        ("Parte às 8h30.", "08:30", "08:00"),
        ("A previsão é 16h.", "16:00", "17:00"),
        ("Abre das 7h às 19h.", "07:00-19:00", "08:00-19:00"),
        ("Il part à 18 h.", "18:00", "06:00"),
        ("Il part à 18 heures.", "18:00", "18:30"),
        ("Il arrive entre 7 h 30 et 8 h 30.", "07:30-08:30", "07:30-08:00"),
        ("Horaires : 9h-18h", "09:00-18:00", "10:00-18:00"),
        ("Er kommt um 14 Uhr.", "14:00", "15:00"),
        ("Er kommt 14.30 Uhr.", "14:30", "14:00"),
        ("Offen von 13 bis 17 Uhr.", "13:00-17:00", "14:00-17:00"),
        ("Parte alle 9.", "09:00", "10:00"),
        ("Apre dalle 9.30 alle 18.", "09:30-18:00", "09:00-18:00"),
        ("Partenza 06.30.", "06:30", "06:00"),
    ],
)
def test_a_time_is_read_in_the_draft_and_in_the_evidence(wrong, text, right, other):
    assert not wrong(text, {"time": right})
    assert wrong(text, {"time": other})
    assert not wrong(f"It is {right}.", text)
    assert wrong(f"It is {other}.", text)


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("Parte às 16h.", {"at": "2031-08-09T16:00:00"}, {"at": "2031-08-09T17:00:00"}),
        ("It leaves at 4 pm.", {"at": "16h"}, {"at": "17h"}),
        ("Sous 48 h.", "Within 48 hours.", "Within 24 hours."),
        ("C'est à 2 h de Paris.", {"travel_minutes": 120}, {"travel_minutes": 90}),
        ("Cela dure 1 h 40.", {"duration_min": 100}, {"duration_min": 110}),
        ("Cela dure 1 h 40.", "It lasts 1 hour 40 minutes.", "It lasts 1 hour 20 minutes."),
        ("Dura 1h40.", {"duration_min": 100}, {"duration_min": 140}),
        ("It lasts 1 hour 40 minutes.", "Cela dure 1 h 40.", "Cela dure 1 h 20."),
        ("Lumera Z5はすでに発送済みです。", {"item": "Lumera Z5"}, {"item": "Lumera Z6"}),
        ("订单KB-5521已发货。", {"id": "KB-5521"}, {"id": "KB-5522"}),
        ("It is KB-5521.", "注文KB-5521を発送しました。", "注文KB-5522を発送しました。"),
        ("詳細はhttps://a.example/helpをご覧ください。", "See a.example/help.", "See a.example/faq."),
        ("See https://a.example/商品.", "See https://a.example/商品.", "See https://a.example/会社."),
        ("期限は11月16日です。", {"due": "2031-11-16"}, {"due": "2031-12-16"}),
        ("将于2031年11月16号送达。", {"due": "2031-11-16"}, {"due": "2032-11-16"}),
        ("It is due on November 16.", "期限は11月16日です。", "期限は11月17日です。"),
        ("A partir de 3.000 €.", "Desde 3.000 euros.", "Desde 4.000 euros."),
        ("Os 8 sacos, a R$ 150 cada, dão R$ 1.200.", {"qty": 8, "price": 150}, "São 8, a R$ 160."),
        ("Con descuento queda en $468.000.", "Vale $520.000, con 10% de descuento.", "Vale $530.000, menos 10%."),
        ("2 x R$ 8.000 = R$ 16.000", "São 2, a R$ 8.000.", "São 2, a R$ 9.000."),
        ("3 x $3.499 = $10.497", {"price": 3.499, "qty": 3}, {"price": 3.599, "qty": 3}),
        ("Os dez galões dariam R$ 4.800.", {"price": 480.0}, {"price": 470.0}),
        ("Para los dos serían 70 €.", "El seguro vale 35 €.", "El seguro vale 30 €."),
        ("Alle drei kosten zusammen 105 €.", "Ein Platz kostet 35 €.", "Ein Platz kostet 30 €."),
        ("Les trois coûtent 105 €.", "Une place coûte 35 €.", "Une place coûte 30 €."),
        ("I tre costano 105 €.", "Un posto costa 35 €.", "Un posto costa 30 €."),
    ],
)
def test_a_value_passes_only_with_the_evidence_for_it(wrong, draft, right, other):
    assert not wrong(draft, right)
    assert wrong(draft, other)


@pytest.mark.parametrize(
    ("draft", "evidence"),
    [
        ("It takes 16h.", {"closes": "16:00"}),
        ("Tarda 16 horas.", {"closes": "16:00"}),
        ("Sale a las 19 y media.", {"time": "19:00"}),
        ("Abre a las 14:00.", "Grupos de 8 a 14 personas."),
        ("Il part à 8 h 30.", {"seats": 8, "price": 30}),
        ("The 8 bags at $150 each come to $1.200.", {"qty": 8, "price": 150}),
        ("It is $3,499.", "A gallon costs $3.499."),
        ("It is $3,499.", {"diesel": "$3.499"}),
        ("Due Sept: $245", "A seat costs $35."),
        ("O total dos sacos é R$ 70.", "Um saco custa R$ 35."),
        ("You pay once, and it is $385.", "A seat costs $35."),
    ],
)
def test_a_figure_has_no_other_reading_without_a_sign_of_it(wrong, draft, evidence):
    assert wrong(draft, evidence)


@pytest.mark.parametrize("result", ["R$ 1.200", "R$ 1200", "1200"])
def test_a_working_bears_out_thousands_grouped_by_a_point(wrong, result):
    workings = [f"{result} = 8 * 150"]
    assert not wrong("Os 8 sacos dão R$ 1.200.", {"qty": 8, "price": 150}, workings=workings)
    assert wrong("Os 8 sacos dão R$ 1.300.", {"qty": 8, "price": 150}, workings=workings)


def test_the_time_of_another_record_is_refused(mismatches):
    ferries = [{"name": "Aurora", "departs": "13:00"}, {"name": "Boreal", "departs": "16:00"}]
    assert not mismatches("O Aurora parte às 13h.", ferries)
    assert [found.problem for found in mismatches("O Aurora parte às 16h.", ferries)] == ["WRONG_RECORD"]
