"""A WhatsApp chat, as Android and iOS export it: a time and a speaker begin each message."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports.message import Message, Reading
from hindgate.adapters.files.text import LeftOut, tidy
from hindgate.core.errors import InputError

NAME = "WhatsApp"

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_DATE = r"(?P<date>\d{1,4}(?P<between>[./-]) ?\d\d?(?P=between) ?\d{1,4})\.?"
_CLOCK = r"(?P<before>[^\d\]:-]{0,8}?)(?P<clock>\d\d?(?:[:.]\d\d){1,2})(?P<after>[^\d\]:,\u2013-]{0,18}?)"
_STAMPS = (
    re.compile(rf"\[{_DATE}[,،]? +{_CLOCK}\]:? *(?P<rest>.*)"),  # iOS
    re.compile(rf"{_DATE}[,،]? +{_CLOCK} +[-\u2013](?: +|$)(?P<rest>.*)"),  # Android
    re.compile(rf"\[{_CLOCK}, {_DATE}\] *(?P<rest>.*)"),  # copied from the desktop app
)
_HALVES = {
    **dict.fromkeys(("", "h", "uhr", "klo", "kl", "à", "às", "um", "at"), ""),
    **dict.fromkeys(("am", "vorm", "morgens", "damanhã", "damadrugada", "inthemorning", "öö", "ص"), " am"),
    **dict.fromkeys(("上午", "凌晨", "清晨", "早上", "午前", "오전"), " am"),
    **dict.fromkeys(("pm", "nachm", "abends", "datarde", "danoite", "intheafternoon", "intheevening", "ös"), " pm"),
    **dict.fromkeys(("下午", "傍晚", "晚上", "午後", "오후", "م"), " pm"),
}
_SPEAKER = re.compile(r"(?P<name>.{1,100}?):(?: +|$)(?P<text>.*)")
_QUOTES = re.compile('["“”„«»]')
_EVENT = re.compile(r" (?:changed (?:the|this|their) |created (?:the )?group |pinned a message)")
_ENCRYPTED = "end-to-end encrypt"
_SYSTEM = re.compile(
    r"Messages (?:and calls|to this \w+) are (?:now secured with )?end-to-end encrypt.*"
    r"|Missed (?:group )?(?:voice|video) call.*|Waiting for this message.*|null"
)
_DELETED = re.compile(r"(?:This message was deleted|You deleted this message)(?: by admin.*| as admin)?\.?")
_EDITED = re.compile(r" *<This message was edited>$")
_ATTACHMENT = re.compile(
    r"(?:.* • \d+ \w+ +|\S+\.\w{2,4} +)?<\w+: [^<>]+\.\w{2,5}>$"  # <attached: 0001.jpg>, in any language
    r"|^.+\.\w{2,5} \(file attached\)$|^[A-Z]{3}-\d{8}-WA\d+\.\w* \(.+\)$"
    r"|^<(?:[^\W\d]+ ){0,4}(?i:\w*(?:m[eéí]d[iy]|omit|медиа)\w*)(?: [^\W\d]+){0,3}>$"  # <Media omitted>, likewise
    r"|^(?:(?:image|video|audio|sticker|GIF|Contact card|video note)|(?:.+\.\w{2,5} .*)?document) omitted$"
    r"|^(?i:location): https://\S+$|^live location shared$"
)
_CAPTIONED = re.compile(r"\u200e(?:image|video|GIF)\somitted\s*$")


def recognises(path: Path, text: str) -> bool:
    """A diary has times too, but no speakers, or a blank line between its entries."""
    lines = text.strip().split("\n")
    if not any(_stamp(line) for line in lines[:5]):
        return False
    if _ENCRYPTED in text[:1000] or re.search(r"whatsapp|^_chat", path.name, re.IGNORECASE):
        return True
    stamps = {n: stamp for n, line in enumerate(lines[:500]) if (stamp := _stamp(line))}
    spaced = len(stamps) > 1 and not any(lines[n - 1].strip() for n in stamps if n)
    return not spaced and 2 * sum(bool(_speaker(stamp)) for stamp in stamps.values()) >= len(stamps)


def messages(text: str, reading: Reading) -> Iterator[Message]:
    entries = _entries(text, reading.left_out)
    dates = Dates(reading.date_order, (stamp["date"] for _, stamp, _ in entries))
    reading.notice("WhatsApp writes the phone's time with no zone, so it was read as UTC.")
    for line, stamp, lines in entries:
        spoken = _speaker(stamp)
        if spoken is None:
            reading.left_out["system lines"] += 1
            continue
        if (said := _said(spoken["text"], lines, stamp.string.startswith("["), reading.left_out)) is None:
            continue
        try:
            at = dates.read(_moment(stamp))
        except InputError as error:
            reading.problems.add(line, str(error))
            return  # one setting of the phone wrote every date, so the rest would only repeat it
        name = spoken["name"].lstrip("~ ").replace("\u2011", "-")
        yield Message(line, said, at.isoformat(), name, by_assistant=name in ("Meta AI", "ChatGPT"))


def _entries(text: str, left_out: LeftOut) -> list[tuple[int, re.Match[str], list[str]]]:
    """Each message's line, time stamp and lines. A time that someone typed has no speaker, and its own form."""
    lines = text.split("\n")
    stamps = [_stamp(line) for line in lines]
    forms = Counter(_form(stamp) for stamp in stamps if stamp)
    usual = max(forms, key=forms.__getitem__)
    entries: list[tuple[int, re.Match[str], list[str]]] = []
    for number, (line, stamp) in enumerate(zip(lines, stamps, strict=True), 1):
        if stamp and (_form(stamp) == usual or _speaker(stamp)):
            entries.append((number, stamp, [line]))
        elif entries:
            entries[-1][2].append(line)
        elif tidy(line):
            left_out["lines above the first message"] += 1
    return entries


def _stamp(line: str) -> re.Match[str] | None:
    visible = _visible(line)
    return next(filter(None, (pattern.match(visible) for pattern in _STAMPS)), None)


def _form(stamp: re.Match[str]) -> str:
    head = stamp.string[: stamp.start("rest")].strip()
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d\d?", "0", head))


def _speaker(stamp: re.Match[str]) -> re.Match[str] | None:
    """None for a system line, whose colon, if any, is in a quoted group name."""
    found = _SPEAKER.match(stamp["rest"])
    return None if not found or len(_QUOTES.findall(found["name"])) % 2 or _EVENT.search(found["name"]) else found


def _moment(stamp: re.Match[str]) -> str:
    words = [re.sub(r"[\s.]", "", stamp[side]).lower() for side in ("before", "after")]
    if unknown := [word for word in words if word not in _HALVES]:
        raise InputError(f"cannot read {unknown[0]!r} in a time; set the phone to 24-hour time, and export again")
    date = re.sub(r"^(\d{4})\D+(\d+)\D+", r"\1-\2-", stamp["date"])
    return f"{date} {stamp['clock'].replace('.', ':')}{''.join(_HALVES[word] for word in words)}"


def _said(opening: str, lines: list[str], is_ios: bool, left_out: LeftOut) -> str | None:
    """What a person wrote, without what the app added. iOS puts a left-to-right mark before its own words."""
    rest = [_MARKS.sub("", _CAPTIONED.sub("\nimage omitted", line)).replace("\xa0", " ") for line in lines[1:]]
    if _CAPTIONED.search(lines[0]):
        opening = opening.rsplit(" ", 2)[0] + "\nimage omitted" if opening.count(" ") > 1 else opening
    kept, attached = [], 0
    for line in _EDITED.sub("", "\n".join([opening, *rest]).strip()).split("\n"):
        words, count = _ATTACHMENT.subn("", line.rstrip()) if len(line) < 2000 else (line, 0)
        kept.append(words)
        attached += count
    left_out["attachments"] += attached
    text = "\n".join(kept).strip()
    generated = is_ios and re.match(r"[^\]]*\][^:]*:\s*\u200e(?!POLL:)", lines[0])
    if _DELETED.fullmatch(text):
        left_out["deleted messages"] += 1
    elif _SYSTEM.fullmatch(text) or (generated and not attached):
        left_out["system lines"] += 1
    elif text or not attached:
        return text
    return None


def _visible(text: str) -> str:
    return tidy(_MARKS.sub("", text))
