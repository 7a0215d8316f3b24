"""The words in which APIs report how a call went. All are matched against lower-case text.

English is covered well, and a few other languages by their commonest words. A policy's `succeeded`
and `failed` replace all of this for a tool that speaks otherwise.
"""

import re


def _words(alternatives: str, unspaced: str = "") -> re.Pattern[str]:
    """Compile a pattern that finds any of the `alternatives` ("ok|done") as a whole word.

    The `unspaced` ones match anywhere, for scripts that put no space between words.
    """
    pattern = rf"\b(?:{alternatives})\b"
    if unspaced:
        pattern += f"|{unspaced}"
    return re.compile(pattern, re.VERBOSE)


SUCCESS = _words(
    r"""success\w*|succeeded|ok|okay|done|completed?|confirmed|issued|processed|approved|applied|sent|paid|created
    |updated|saved|settled|finished|éxito|exito\w*|completad[oa]|realizad[oa]|sucesso|concluíd[oa]|succès|réussie?
    |effectuée?|erfolg\w*|erledigt|riuscit[oa]|completat[oa]|gelukt|успешно""",
    "成功|完了|성공",
)
SETTLED_STATE = _words(r"active|inactive|open|new|live|valid|ready|true|yes|good|fine|set|void|complete|\w{3,}ed")
"""A status that is not a word of success, but is an ordinary state for a record to be left in."""

REPORTS_A_CHANGE = _words(
    r"""\w{2,}ed|set|put|made|given|gave|taken|took|went|gone|frozen|held|sold|bought|written|wrote|reset|withdrawn|now|will
    |on[ ](?:its|the|their)[ ]way|here[ ]is|thanks?|\w+[ai]d[oa]s?|\w+ée?s?|\w*ge\w+t|\w+iert|wurde|ahora|jetzt|agora"""
)
"""Words by which a sentence may tell of a change, without saying that it was the one asked for."""
SETS_A_CONDITION = _words(r"only|must|please|until|unless|first|leider|lamentablemente|malheureusement|infelizmente")
"""Words by which a tool explains a rule, as in "Only delivered orders can be returned."."""

ERROR = _words(
    r"\w*errors?|err|\w*exception|fail|fails|failed|failure|fatal|errores|erro|erreur|errore|fehler|fout|ошибка",
    "错误|錯誤|エラー|오류",
)
REFUSAL = _words(
    r"""declined|denied|rejected|refused|forbidden|unauthori[sz]ed|unsuccessful|insufficient|invalid|ineligible
    |unavailable|unable|aborted|exceede?[sd]|nok|ko|rate[ ]limit\w*|too[ ]many[ ]requests|bad[ ]request|went[ ]wrong
    |could[ ]?n[o']t|no[ ]such|rolled[ ]back|out[ ]of[ ]stock|sold[ ]out|missing[ ]required
    |(?:not|n't)[ ](?:found|allowed|permitted|eligible|available|authori[sz]ed|exist|possible|supported|enough|valid
        |go[ ]through)
    |rechazad[oa]|denegad[oa]|fallid[oa]|falló|fallo|insuficientes?|no[ ]se[ ](?:pudo|ha[ ]podido|encontró)
    |no[ ]encontrad[oa]|recusad[oa]|falh(?:a|ou)|não[ ](?:foi[ ]possível|encontrad[oa])|refusée?|rejetée?|échec
    |échouée?|impossible|introuvable|abgelehnt|fehlgeschlagen|verweigert|ungültig|nicht[ ](?:möglich|gefunden)
    |konnte[ ](?:\w+[ ]){0,4}nicht|rifiutat[oa]|fallit[oa]|non[ ]riuscit[oa]|impossibile|mislukt|geweigerd
    |отклон\w+|не[ ]удалось""",
    "失败|失敗|拒绝|拒否|실패",
)
DEAD_END = _words(
    r"""expired|blocked|locked|frozen|conflict|skipped|ignored|noop|sorry|unfortunately|escalated|wait[ ]?listed
    |un(?:changed|approved|paid|confirmed|processed)"""
)
"""Words that often mean that nothing was done, and sometimes describe what was."""

NEGATION = _words(r"(?<!will[ ])not|cannot|(?!won't)\w+n't|never|nothing|no(?![ ](?:longer|more))|nicht|não|pas|non")
ABSENT_ERRORS = _words(
    r"(?:no|0|zero|without|sin|sans|ohne|keine|sem)[ ](?:\w+[ ])?(?:error\w*|erreurs?|fehler|erros?|failures?|failed)"
    r"|error[ -]free|(?:errors?|failures?|failed)(?:[ ]\w+)?:[ ]?(?:none|0|null)(?![ ]?\w)"
)
"""Phrases which say that nothing went wrong: "no errors", "error-free", "failed: 0"."""

AWAITS_SOMEONE = _words(
    r"""(?:pending|awaiting|awaits?|waiting|needs?|requires?|under|in|for)[ ](?:[\w']+[ ]){0,2}
        (?:approval|review|confirmation|verification|authori[sz]ation|authentication|action|capture|signature
        |sign[ -]off)
    |(?:approval|review|confirmation|verification|action)[ ](?:is[ ])?(?:required|needed|pending)
    |on[ ]hold|dry[ ]run|pendiente[ ]de|en[ ]attente[ ]d\w*"""
)
"""Phrases such as "pending manager approval", "review required" and "on hold"."""
UNDER_WAY = _words(
    r"""pending|queued|enqueued|processing|in[ ]progress|running|being[ ]processed|waiting|awaiting|draft|trámite|wartet
    |pendiente|en[ ]proceso|pendente|en[ ]attente|en[ ]cours|ausstehend|in[ ]bearbeitung|in[ ]attesa"""
)
DOUBT = _words(
    r"""time[ ]?out\w*|timed[ ]?out|etimedout|deadline[ ]exceeded|bad[ ]gateway|econnreset|socket[ ]hang[ ]up
    |connection[ ](?:was[ ])?(?:reset|lost|closed|aborted|dropped)|indeterminate|(?:may|might)[ ]have
    |(?:status|outcome|result)[ ](?:is[ ])?unknown|unknown[ ](?:status|outcome|result)"""
)
"""Phrases after which nobody knows whether the call ran: "timed out", "connection reset"."""
IN_PART = _words(r"partial|partially|partly|already")

MESSAGES = _words(r"e?[ -]?mail\w*|smtp|receipts?|notif\w+|sms|webhooks?|slack|correo|recibo|courriel")
"""What is sent about a deed, and can fail without undoing it."""

# What a tool does, going by its name
EDITS = _words("update|modify|change|edit|set|add|remove|assign|rename|move|reschedule")
MAKES = _words("create|place|open|submit|send|request|schedule|start|file|queue|enqueue")
MONEY = _words("(?:refund|payment|payout|transfer|charge|money|credit)s?")
