"""Which check a sentence gets, given the judge's chances for its role. Doubt means the stricter check."""

from typing import Literal

from hindgate.core.judging import Role, Roles

STATED: tuple[Role, ...] = ("record", "rule", "action", "commitment", "background")
"""The roles that need evidence."""


def decide(chances: Roles, asked_for_advice: bool, sure: float) -> Role:
    """A sentence goes unchecked, or is checked only as advice, when the judge is at least `sure` of that.

    General knowledge needs no evidence where it stands in advice that the user asked for.
    """

    def likeliest(*roles: Role) -> Role:
        return max(roles, key=chances.of)

    if chances.of("foreign") >= 0.5:
        return "foreign"
    if chances.of("talk", "admission") >= sure:
        return likeliest("talk", "admission")
    if chances.of("talk", "admission", "advice") + asked_for_advice * chances.of("background") >= sure:
        return "advice"
    return likeliest(*STATED)


def kind(role: Role, text: str) -> Literal["statement", "advice", "admission", "question", "courtesy"]:
    if role == "talk":
        return "question" if text.endswith("?") else "courtesy"
    return role if role in ("advice", "admission") else "statement"
