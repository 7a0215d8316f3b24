"""The files that models write. Their lines are no evidence when they come back, in whichever thread that is."""

import json

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.core.values import Json, Scope
from hindgate.policies.evidence import authorship, fingerprints, scratch_files


class ModelFiles:
    """The ledger's record of the lines that models wrote to files, for one step of the host.

    The host's `state` may hold some of the files. Every method blocks on the ledger.
    """

    def __init__(self, ledger: SqlLedger, scope: Scope, state: Json) -> None:
        self._model_lines = ledger.model_lines
        self._scope = scope
        self._files_in_state: set[str] = set()
        files = state.get("files")
        if isinstance(files, dict):
            self._files_in_state = {fingerprints.file_name(str(path)) for path in files}

    def note_written_lines(self, call: Call) -> None:
        """Store the fingerprints of the lines that a call is about to write to a file, if any.

        A model wrote them, so they must not count as evidence when the file is read back.
        """
        if new_fingerprints := fingerprints.fingerprint_written_lines(call):
            file_name = fingerprints.file_name(scratch_files.paths_in(call)[0])
            self._model_lines.add(self._scope, file_name, new_fingerprints)

    def result_without_model_lines(self, call: Call, result: str) -> str:
        """Return a call's result without the lines that a model wrote to a file which either of them names.

        The result of a call that itself writes a file is returned as it is.
        """
        if scratch_files.texts_written_by(call):
            return result
        files = self._written_by_a_model(fingerprints.find_file_names(result, call))
        if not files:
            return result
        if json_records.read(result) is not None:
            result = self._json_without_model_lines(result, files)
        # JSON is searched as plain text too, since the file itself may be JSON.
        model_fingerprints = self._model_fingerprints(files, result, distinctive_only=False)
        if not model_fingerprints:
            return result
        return fingerprints.without_lines(result, model_fingerprints, distinctive_only=False)

    def prompt_without_model_lines(self, prompt: str) -> str:
        """Return a system message without the lines that a model wrote to a file which it names.

        A file is loaded into a prompt below its name, so the text above the first name stays.
        So does a long line that shares only a word or two, and no figure, with what the model wrote.
        """
        files = self._written_by_a_model(fingerprints.find_file_names(prompt))
        if not files:
            return prompt
        start = min(prompt.index(file) for file in files)
        model_fingerprints = self._model_fingerprints(files, prompt[start:], distinctive_only=True)
        return prompt[:start] + fingerprints.without_lines(prompt[start:], model_fingerprints, distinctive_only=True)

    def _json_without_model_lines(self, json_text: str, files: list[str]) -> str:
        """Return JSON whose strings have lost the lines that a model wrote to one of the files."""
        record = json_records.parsed(json_text)
        strings = "\n".join(value for value in json_records.scalars(record) if isinstance(value, str))
        model_fingerprints = self._model_fingerprints(files, strings, distinctive_only=False)
        kept = authorship.map_texts(
            record,
            lambda _key, text, _record: fingerprints.without_lines(text, model_fingerprints, distinctive_only=False),
        )
        return json_text if kept == record else json.dumps(kept, ensure_ascii=False)

    def _written_by_a_model(self, file_names: set[str]) -> list[str]:
        """Return those of the files to which any model has written."""
        return self._model_lines.written_to(file_names) if file_names else []

    def _model_fingerprints(self, files: list[str], text: str, *, distinctive_only: bool) -> set[str]:
        """Return the fingerprints of the runs of words in the text that a model wrote to one of the files.

        With `distinctive_only`, short runs that another author may use too are left out. A
        fingerprint is a hash by which a model's lines are recognised, and kept out of the evidence.
        """
        candidates: set[str] = set()
        for line in text.split("\n"):
            candidates |= fingerprints.fingerprint_all_runs(line, distinctive_only=distinctive_only)
        model_fingerprints: set[str] = set()
        for file in files:
            # No other user's model reaches a file in the state. Any user's may have written one elsewhere.
            scope = self._scope if file in self._files_in_state else None
            model_fingerprints |= self._model_lines.known(file, candidates, scope)
        return model_fingerprints
