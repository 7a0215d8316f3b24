"""The files that models write. Their lines are no evidence when they come back, in whichever thread that is."""

import json

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.core.values import Json, Scope
from hindgate.policies.evidence import authorship, fingerprints, scratch_files


class ModelFiles:
    """For one step of the host, whose `state` may hold files. Its methods block on the ledger."""

    def __init__(self, ledger: SqlLedger, scope: Scope, state: Json) -> None:
        self._lines, self._scope = ledger.model_lines, scope
        files = state.get("files")
        self._in_the_state = {fingerprints.name_of(str(path)) for path in files} if isinstance(files, dict) else set()

    def note(self, call: Call) -> None:
        """Remember what the call is about to write to a file, if anything."""
        if written := fingerprints.of_new_lines(call):
            self._lines.add(self._scope, fingerprints.name_of(scratch_files.paths_in(call)[0]), written)

    def left_out_of_result(self, call: Call, result: str) -> str:
        """Return a call's result without the lines that a model wrote."""
        if scratch_files.texts_written_by(call) or not (files := self._written(fingerprints.files_named(result, call))):
            return result
        if json_records.read(result) is not None:
            given = json_records.parsed(result)
            kept = authorship.mapped(given, self._for_values(files, given))
            if kept != given:
                result = json.dumps(kept, ensure_ascii=False)
        written = self._known(files, result, telling=False)  # the file itself may be JSON
        return fingerprints.without_lines(result, written, telling=False) if written else result

    def left_out_of_prompt(self, prompt: str) -> str:
        """Return a system message without a model's lines. A file is loaded into one below its name."""
        if not (files := self._written(fingerprints.files_named(prompt))):
            return prompt
        start = min(prompt.index(file) for file in files)
        written = self._known(files, prompt[start:], telling=True)
        return prompt[:start] + fingerprints.without_lines(prompt[start:], written, telling=True)

    def _for_values(self, files: list[str], record: object) -> authorship.Change:
        texts = "\n".join(each for each in json_records.scalars(record) if isinstance(each, str))
        written = self._known(files, texts, telling=False)
        return lambda _key, text, _record: fingerprints.without_lines(text, written, telling=False)

    def _written(self, names: set[str]) -> list[str]:
        return self._lines.written_to(names) if names else []

    def _known(self, files: list[str], text: str, *, telling: bool) -> set[str]:
        """Return the text's fingerprints that a model wrote. No other user's model reaches a file in the state."""
        candidates = {each for line in text.split("\n") for each in fingerprints.within(line, telling=telling)}
        found: set[str] = set()
        for file in files:
            found |= self._lines.known(file, candidates, self._scope if file in self._in_the_state else None)
        return found
