"""Reads a WhatsApp chat, as Android and iOS export it: a time and a speaker begin each message."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hindgate.adapters.files.cells import tidy
from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports.message import Message, Reading
from hindgate.adapters.files.notices import LeftOut
from hindgate.core.errors import InputError

NAME = "WhatsApp"

_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
# 14/03/24, 14. 3. 2024
_DATE = r"(?P<date>\d{1,4}(?P<between>[./-]) ?\d\d?(?P=between) ?\d{1,4})\.?"
# 9:05 PM, 下午9:05, 21.05 Uhr
_CLOCK = r"(?P<before>[^\d\]:-]{0,8}?)(?P<clock>\d\d?(?:[:.]\d\d){1,2})(?P<after>[^\d\]:,\u2013-]{0,18}?)"
_STAMP_PATTERNS = (
    re.compile(rf"\[{_DATE}[,،]? +{_CLOCK}\]:? *(?P<rest>.*)"),  # iOS
    re.compile(rf"{_DATE}[,،]? +{_CLOCK} +[-\u2013](?: +|$)(?P<rest>.*)"),  # Android
    re.compile(rf"\[{_CLOCK}, {_DATE}\] *(?P<rest>.*)"),  # copied from the desktop app
)
# The words beside a clock time, without spaces and dots, and what each means.
_HALVES_OF_DAY = {
    **dict.fromkeys(("", "h", "uhr", "klo", "kl", "à", "às", "um", "at"), ""),
    **dict.fromkeys(("am", "vorm", "morgens", "damanhã", "damadrugada", "inthemorning", "öö", "ص"), " am"),
    **dict.fromkeys(("上午", "凌晨", "清晨", "早上", "午前", "오전"), " am"),
    **dict.fromkeys(("pm", "nachm", "abends", "datarde", "danoite", "intheafternoon", "intheevening", "ös"), " pm"),
    **dict.fromkeys(("下午", "傍晚", "晚上", "午後", "오후", "م"), " pm"),
}
_SPEAKER = re.compile(r"(?P<name>.{1,100}?):(?: +|$)(?P<text>.*)")
_QUOTES = re.compile('["“”„«»]')
_GROUP_EVENT = re.compile(r" (?:changed (?:the|this|their) |created (?:the )?group |pinned a message)")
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
_CAPTIONED = re.compile(r"\u200e(?:image|video|GIF)\somitted\s*$")  # after a caption, on iOS
# iOS puts a left-to-right mark between the speaker and words of its own.
_IOS_OWN_WORDS = re.compile(r"[^\]]*\][^:]*:\s*\u200e(?!POLL:)")
_MOST_SEARCHED_CHARS = 2000


class _Entry(NamedTuple):
    """One message or system line of the file: where it starts, its time stamp, and all its lines."""

    line: int
    stamp: re.Match[str]
    lines: list[str]


def recognises(path: Path, text: str) -> bool:
    """Return whether a text file is a WhatsApp chat.

    A diary has times too, but no speakers, or a blank line between its entries.
    """
    lines = text.strip().split("\n")
    if not any(_match_stamp(line) for line in lines[:5]):
        return False
    if _ENCRYPTED in text[:1000] or re.search(r"whatsapp|^_chat", path.name, re.IGNORECASE):
        return True
    stamps = {index: stamp for index, stamp in enumerate(map(_match_stamp, lines[:500])) if stamp}
    lines_before_stamps = [lines[index - 1] for index in stamps if index > 0]
    has_blank_lines_between = len(stamps) > 1 and not any(line.strip() for line in lines_before_stamps)
    speaker_count = sum(1 for stamp in stamps.values() if _match_speaker(stamp))
    return not has_blank_lines_between and speaker_count >= len(stamps) / 2


def messages(text: str, reading: Reading) -> Iterator[Message]:
    """Yield what was said in a chat.

    It stops at the first time that cannot be read, and reports it.
    """
    entries = _split_entries(text, reading.left_out)
    dates = Dates(reading.date_order, (entry.stamp["date"] for entry in entries))
    reading.notice("WhatsApp writes the phone's time with no zone, so it was read as UTC.")
    for entry in entries:
        speaker = _match_speaker(entry.stamp)
        if speaker is None:
            reading.left_out["system lines"] += 1
            continue
        written_text = _written_text(entry, speaker["text"], reading.left_out)
        if written_text is None:
            continue
        try:
            time = dates.read(_date_and_time(entry.stamp))
        except InputError as error:
            reading.problems.add(entry.line, str(error))
            return  # one setting of the phone wrote every date, so the rest would only repeat it
        name = speaker["name"].lstrip("~ ").replace("\u2011", "-")
        is_assistant = name in ("Meta AI", "ChatGPT")
        yield Message(entry.line, written_text, time.isoformat(), name, by_assistant=is_assistant)


def _split_entries(text: str, left_out: LeftOut) -> list[_Entry]:
    """Split a chat at each line that starts with a time stamp.

    A time that someone typed starts no entry: it has no speaker, and not the usual layout.
    """
    lines = text.split("\n")
    stamps = [_match_stamp(line) for line in lines]
    layout_counts = Counter(_stamp_layout(stamp) for stamp in stamps if stamp)
    usual_layout = max(layout_counts, key=lambda layout: layout_counts[layout])
    entries: list[_Entry] = []
    for number, (line, stamp) in enumerate(zip(lines, stamps, strict=True), 1):
        if stamp and (_stamp_layout(stamp) == usual_layout or _match_speaker(stamp)):
            entries.append(_Entry(number, stamp, [line]))
        elif entries:
            entries[-1].lines.append(line)
        elif tidy(line):
            left_out["lines above the first message"] += 1
    return entries


def _match_stamp(line: str) -> re.Match[str] | None:
    """Match a line that starts with a time stamp, as `14/03/24, 09:05 - Ana: Hi` does.

    Else None.
    """
    visible_line = tidy(_DIRECTION_MARKS.sub("", line))
    for pattern in _STAMP_PATTERNS:
        if stamp := pattern.match(visible_line):
            return stamp
    return None


def _stamp_layout(stamp: re.Match[str]) -> str:
    """Return a time stamp's shape, to tell the app's stamps from times that someone typed.

    `3/14/24, 9:05 PM -` gives `0/0/0, 0:0 a -`.
    """
    stamp_text = stamp.string[: stamp.start("rest")].strip()
    without_numbers = re.sub(r"\d\d?", "0", stamp_text)
    return re.sub(r"[^\W\d]+", "a", without_numbers)


def _match_speaker(stamp: re.Match[str]) -> re.Match[str] | None:
    """Match the `name` and `text` of `Ana: Hi` after a time stamp. Gives None for a system line.

    A system line may have a colon too, inside the quoted name of a group.
    """
    speaker = _SPEAKER.match(stamp["rest"])
    if not speaker:
        return None
    is_inside_quotes = len(_QUOTES.findall(speaker["name"])) % 2 == 1
    if is_inside_quotes or _GROUP_EVENT.search(speaker["name"]):
        return None
    return speaker


def _date_and_time(stamp: re.Match[str]) -> str:
    """Return a stamp in a form that `Dates` reads: `2024-3-14 9:05 pm` for `2024/3/14 下午9:05`.

    Raises `InputError` for a word beside the clock time that is not known.
    """
    half_of_day = ""
    for side in ("before", "after"):
        word = re.sub(r"[\s.]", "", stamp[side]).lower()
        if word not in _HALVES_OF_DAY:
            raise InputError(f"cannot read {word!r} in a time; set the phone to 24-hour time, and export again")
        half_of_day += _HALVES_OF_DAY[word]
    date = re.sub(r"^(\d{4})\D+(\d+)\D+", r"\1-\2-", stamp["date"])
    clock = stamp["clock"].replace(".", ":")
    return f"{date} {clock}{half_of_day}"


def _written_text(entry: _Entry, first_line_text: str, left_out: LeftOut) -> str | None:
    """Return what a person wrote in an entry, without what the app added.

    `first_line_text` is what follows the speaker's name. Gives None, and counts it in `left_out`,
    for a deleted message, a system line or a bare attachment.
    """
    text, attachment_count = _remove_attachments(_join_lines(entry, first_line_text))
    left_out["attachments"] += attachment_count
    is_written_by_ios = entry.stamp.string.startswith("[") and bool(_IOS_OWN_WORDS.match(entry.lines[0]))
    if _DELETED.fullmatch(text):
        left_out["deleted messages"] += 1
        return None
    if _SYSTEM.fullmatch(text) or (is_written_by_ios and not attachment_count):
        left_out["system lines"] += 1
        return None
    if attachment_count and not text:
        return None
    return text


def _join_lines(entry: _Entry, first_line_text: str) -> str:
    """Return a chat message's lines as one text, without the mark of an edit.

    `first_line_text` is what follows the speaker's name. An `image omitted` after a caption gets a
    line of its own, so that it can be removed alone.
    """
    if _CAPTIONED.search(entry.lines[0]) and first_line_text.count(" ") > 1:
        caption = first_line_text.rsplit(" ", 2)[0]
        first_line_text = f"{caption}\nimage omitted"
    lines = [first_line_text]
    for line in entry.lines[1:]:
        line = _CAPTIONED.sub("\nimage omitted", line)
        lines.append(_DIRECTION_MARKS.sub("", line).replace("\xa0", " "))
    return _EDITED.sub("", "\n".join(lines).strip())


def _remove_attachments(text: str) -> tuple[str, int]:
    """Return the text without placeholders such as `<Media omitted>`, and how many there were."""
    lines = []
    total = 0
    for line in text.split("\n"):
        if len(line) < _MOST_SEARCHED_CHARS:
            line, count = _ATTACHMENT.subn("", line.rstrip())
            total += count
        lines.append(line)
    return "\n".join(lines).strip(), total
