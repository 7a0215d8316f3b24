"""A tool's `describe` or a rule's `message` that a policy gives as a table of languages."""

from typing import Any

from pydantic import Field

from hindgate.core.languages import without_region
from hindgate.core.values import Frozen, Json, Words
from hindgate.policies.rules import templates
from hindgate.policies.wording.sentences import check_language


class Translated(Frozen):
    """A table of the policy whose template may be given in several languages.

    Attributes:
        by_language: The template in each of them. It is empty if the template was given once.
    """

    by_language: dict[str, Words] = Field(default={}, exclude_if=lambda templates: not templates)

    def template_in(self, language: str) -> str | None:
        """Return the template in this language, or None if the policy gives none."""
        return _find(self.by_language, language)


def _find(by_language: dict[str, str], language: str) -> str | None:
    """Return the text for a tag such as "pt-BR", else for "pt", else for any region, else None."""
    base = without_region(language)
    of_any_region = next((text for tag, text in sorted(by_language.items()) if without_region(tag) == base), None)
    return by_language.get(language) or by_language.get(base) or of_any_region


def split_all(policy: Json) -> Json:
    """Return a policy's raw data with each tool's `describe` and action rule's `message` split."""
    wording = policy.get("wording")
    given = wording.get("language", "en") if isinstance(wording, dict) else getattr(wording, "language", "en")
    language = str(given)
    tables = dict(policy)
    if isinstance(tools := policy.get("tools"), dict):
        tables["tools"] = {name: _split(tool, "describe", language, f"tools.{name}") for name, tool in tools.items()}
    if isinstance(rules := policy.get("action_rules"), list | tuple):
        tables["action_rules"] = [_split(rule, "message", language, "action_rules") for rule in rules]
    return tables


def _split(table: Any, key: str, own_language: str, place: str) -> Any:
    """Return a raw table with one text under `key`, and all its languages under `by_language`.

    That text is the one in the policy's own language. Raises `ValueError`, which names the
    table or its `place`, if there is none, or if the languages do not all show the same values.
    """
    if not isinstance(table, dict):
        return table  # validation of the fields will say what is wrong
    given = table.get(key)
    if isinstance(given, dict):
        by_language = given
    elif isinstance(table.get("by_language"), dict) and given in table["by_language"].values():
        by_language = table["by_language"]  # it was split before, and stored
    else:  # a text that replaces an inherited one replaces its translations too
        return {name: value for name, value in table.items() if name != "by_language"}
    try:
        own_text = _check(by_language, own_language, is_description=key == "describe")
    except ValueError as error:
        raise ValueError(f"the `{key}` of {table.get('name', place)}: {error}") from None
    return {**table, key: own_text, "by_language": by_language}


def _check(by_language: dict[str, Any], own_language: str, is_description: bool) -> str:
    """Return the text in the policy's own language, or raise `ValueError` if any is unusable.

    An approval is bound to that text, so every other must have the same fields and formats.
    """
    for language, text in by_language.items():
        check_language(language)
        if not isinstance(text, str):
            raise ValueError(f"its {language} must be text")
        check = templates.check_template if is_description else templates.check_message
        check(text)
    own_text = _find(by_language, own_language)
    if own_text is None:
        raise ValueError(f"it has no text in {own_language}; add one, or set wording.language to one that it has")
    for language, text in by_language.items():
        if different := templates.fields(text) ^ templates.fields(own_text):
            names = ", ".join(sorted(different))
            raise ValueError(f"only one of its {language} and {own_language} has {names}; give each the same fields")
    return own_text
