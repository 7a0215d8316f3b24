"""The `[wording]` table of a policy: our fixed sentences, in each language that it has them."""

from typing import Any, Self

from babel import localedata
from pydantic import ConfigDict, Field, model_validator

from hindgate.core.languages import Language, standard_tag, without_region
from hindgate.core.values import Frozen, Words
from hindgate.policies.wording.translations import SHIPPED

_SETTINGS = ("language", "detect_language", "citation_marks")


def _unlisted(default: object) -> Any:
    """Return a field that is stored only once it is changed, so that a policy keeps its `version`."""
    return Field(default=default, exclude_if=lambda value: value == default)


def check_language(tag: str) -> str:
    """Return a policy's name for a language unchanged.

    Raises `ValueError` if it is no known language, or is not in its usual spelling.
    """
    try:
        standard = standard_tag(tag)
    except ValueError:
        standard = ""
    if not standard or not localedata.exists(without_region(standard)):
        raise ValueError(f'{tag!r} is no language; use a tag such as "es" or "pt-BR"')
    if standard != tag:
        raise ValueError(f"write the language {tag!r} as {standard!r}")
    return tag


class Wording(Frozen):
    """The `[wording]` table: the texts that code sends the customer, and how a draft is marked.

    Any other key is a language, such as `es`, with a table of that language's sentences.

    Attributes:
        language: The language of a customer whose own is not known, or has no sentences.
        detect_language: Whether a customer's language is read from their messages.
        unfinished: What is said in place of `review`, once a part of the reply has been streamed.
        repeat: The reason to confirm a write that has run before.
        on_top: The same, before the description of a write that the customer has not heard of.
        yes_value: With the next three, how a description shows true, false, null and `[]`.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, dict[str, Words]] = Field(init=False)

    language: Language = _unlisted("en")
    detect_language: bool = _unlisted(True)
    citation_marks: bool = True
    clarify: Words = (
        "I have nothing on record that answers this. Can you give me the detail, or tell me where it was decided?"
    )
    review: Words = "I can't give you a checked answer yet, so I have passed this to a person."
    unfinished: Words = _unlisted("I can't check the rest of my answer, so a person will finish it.")
    confirm: Words = "Reply yes to go ahead."
    confirm_several: Words = _unlisted("Reply yes to go ahead with all of them, or give the numbers that you want.")
    approval: Words = "A person has to look at this first. You will hear back."
    rejected: Words = (
        "A person looked at this and could not confirm an answer. Can you tell me more about what you need?"
    )
    general_knowledge: Words = "(What is not cited is general knowledge, not from memory.)"
    done: Words = "Done:"
    not_done: Words = "Not done:"
    may_have_run: Words = "This may have run:"
    nothing_done: Words = "Nothing was changed."
    receipt: Words = "I could not finish my reply, but that is where things stand."
    expired: Words = "Nobody decided on this in time. Ask again if you still want it."
    repeat: Words = _unlisted("This was done once already.")
    on_top: Words = _unlisted("This would come on top of what is already done:")
    yes_value: Words = _unlisted("yes")
    no_value: Words = _unlisted("no")
    none_value: Words = _unlisted("none")
    empty_value: Words = _unlisted("empty")

    @model_validator(mode="before")
    @classmethod
    def _validate_other_keys(cls, data: Any) -> Any:
        """Return the raw table, or raise ValueError if a key is neither ours nor a language."""
        if not isinstance(data, dict):
            return data
        for key in sorted(data.keys() - cls.model_fields.keys()):
            if not isinstance(data[key], dict):
                raise ValueError(f"{key}: unknown key")
            check_language(key)
            for name in sorted(data[key].keys() - _ENGLISH_SENTENCES.keys()):
                raise ValueError(f"{key}.{name}: unknown key; a language takes {', '.join(_ENGLISH_SENTENCES)}")
        return data

    @model_validator(mode="after")
    def _validate_language(self) -> Self:
        """Return the table, or raise ValueError if its `language` is no known language."""
        check_language(self.language)
        return self

    @property
    def languages(self) -> list[str]:
        """Return the languages that have sentences: the policy's own, its tables', then ours."""
        return list(dict.fromkeys([self.language, *self.__pydantic_extra__, *SHIPPED]))

    def has_sentences_for(self, language: str) -> bool:
        """Return whether there are sentences in this language, of any region."""
        return without_region(language) in map(without_region, self.languages)

    def in_language(self, language: str | None) -> "Wording":
        """Return the wording for a customer of this language, whose tag becomes its `language`.

        A sentence comes from the language's table. Else it is the one that the policy has changed
        in `[wording]` itself, and only then ours. With None, or a language that has no sentences,
        the policy's own language is used.
        """
        if language is None or not self.has_sentences_for(language):
            language = self.language
        sentences = self._sentences(language)
        if without_region(language) not in SHIPPED:  # its table may leave some out
            sentences = self._sentences(self.language) | sentences
        return self.model_copy(update={**sentences, "language": language})

    def in_every_language(self) -> list["Wording"]:
        """Return the wording in each language, for code that must recognise our own sentences."""
        return [self.in_language(language) for language in self.languages]

    def _sentences(self, language: str) -> dict[str, str]:
        """Return the sentences that we or the policy give for a language, in place of English."""
        base = without_region(language)
        tables = self.__pydantic_extra__
        changed = {
            key: getattr(self, key) for key, english in _ENGLISH_SENTENCES.items() if getattr(self, key) != english
        }
        # A language that we do not ship may have a table for one region only, such as `nl-BE`.
        regional = [table for tag, table in tables.items() if without_region(tag) == base]
        of_any_region = regional[0] if regional and base not in SHIPPED else {}
        return SHIPPED.get(base, {}) | changed | of_any_region | tables.get(base, {}) | tables.get(language, {})


_ENGLISH_SENTENCES: dict[str, str] = {
    key: field.default for key, field in Wording.model_fields.items() if key not in _SETTINGS
}
ENGLISH = Wording()
"""Our own English, in which a description is stored and compared whoever the customer is."""
