"""The demo's support conversation, with a scripted judge in the real one's place."""

import pytest

from hindgate.app.demo import support
from hindgate.core import HindgateError
from hindgate.graph import ScriptedJudge


class DoubtsThePromise(ScriptedJudge):
    def assess(self, inquiry):
        doubts = "weekend" in (inquiry.draft or "")
        return ScriptedJudge(("review", 1.0)).assess(inquiry) if doubts else super().assess(inquiry)


def test_natural_replies_are_released_and_the_promise_is_not(capsys):
    support.run(DoubtsThePromise())
    shown = "\n".join(line for line in capsys.readouterr().out.splitlines() if not line.startswith("     |"))
    assert "SUPPLIED" in shown
    assert "$237.50" in shown
    assert "weekend" not in shown
    assert "casco y candado" in shown
    assert "900 123 456" not in shown


def test_a_surprise_fails_the_demo():
    with pytest.raises(HindgateError, match="expected answered"):
        support.run(ScriptedJudge(*[("review", 1.0)] * 9))
