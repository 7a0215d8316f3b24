"""Markdown and plain text: a note for each paragraph, list item or table row."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hindgate.adapters.files.text import LeftOut, Record, key, tidy

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"^ *<!--(?:(?!^ *<!--).)*?-->", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)[•◦▪\u2013][ \t]+", re.MULTILINE)
_MARK_AND_NBSP = re.compile(r"^([ \t]*(?:#{1,6}|[-*+•◦▪\u2013]|\d+[.)]))\xa0", re.MULTILINE)
_SAYS_NOTHING = {"notes", "my_notes", "memory", "memories", "facts", "misc", "general", "other", "untitled"}
_LISTS = ("bullet_list", "ordered_list")
_SETTING = re.compile(r"---\s*(?:[a-z]|(?:Title|Author|Date|Tags):)")
_STATEMENT = re.compile(r"(?i)(?!wh|how\b)\S.* (?:am|is|are|was|were|has|have|must|cannot|will) .*[^?:]")


def records(text: str, left_out: LeftOut, *, markdown: bool) -> Iterator[Record]:
    """A note is recalled alone, so it starts with the headings and the lead-in that it stood under."""
    text = _MARK_AND_NBSP.sub(r"\1 ", _shown(text.lstrip("\ufeff"), left_out, markdown))
    lines = _BULLET.sub(r"\1- ", text).split("\n")
    for line, context, body in _sections(_parsed(_ruled(lines, markdown)), lines):
        if key(body):
            helpful = [part.rstrip(":.") for part in context if _helps(part, body)]
            yield line, {"text": ": ".join([*helpful, body])}
        else:
            left_out["lines with no words"] += 1


def _shown(text: str, left_out: LeftOut, markdown: bool) -> str:
    """Plain text that opens with a rule and `Alice: vegan` has no front matter."""
    hidden = {"lines of front matter": _FRONT_MATTER} if markdown or _SETTING.match(text) else {}
    for what, pattern in (hidden | {"lines of comments": _COMMENT}).items():
        left_out[what] += sum(bool(key(line)) for found in pattern.findall(text) for line in found.split("\n"))
        text = pattern.sub(lambda found: "\n" * found[0].count("\n"), text)
    return text


def _parsed(lines: list[str]) -> list[SyntaxTreeNode]:
    return SyntaxTreeNode(MarkdownIt("js-default").disable(["reference", "inline"]).parse("\n".join(lines))).children


def _ruled(lines: list[str], markdown: bool) -> list[str]:
    """Markdown takes `---` under a line for a heading, but people also draw it between notes.

    It is a rule wherever it stands if once it is under a statement, or just above and below one line.
    """
    headings = [(node.map, node) for node in _parsed(lines) if node.map and node.markup in ("-", "=")]
    underlined = {end - 1: (start, _words(node)) for (start, end), node in headings if node.type == "heading"}
    rules = set()
    for at, (start, title) in underlined.items():
        mark = lines[at].strip()
        between = start - 1 in underlined and lines[start - 1].strip() == mark
        states = title.endswith(".") or at - start > 1 or _STATEMENT.fullmatch(title)
        if len(mark) != len(title) and (between or (states and not markdown)):
            rules.add(mark)
    return ["***" if at in underlined and line.strip() in rules else line for at, line in enumerate(lines)]


def _sections(nodes: list[SyntaxTreeNode], lines: list[str]) -> Iterator[tuple[int, list[str], str]]:
    """The blocks under each heading. A heading with nothing under it is a note itself."""
    starts = [0, *(at for at, node in enumerate(nodes) if at and node.type == "heading"), len(nodes)]
    headings: dict[str, str] = {}
    for start, end in pairwise(starts):
        body = nodes[start:end]
        heading = body.pop(0) if body and body[0].type == "heading" else None
        if heading:
            headings = {tag: title for tag, title in headings.items() if tag < heading.tag}
            headings[heading.tag] = _words(heading)
        blocks = list(_blocks(body, list(headings.values()), lines))
        has_subheading = heading and end < len(nodes) and nodes[end].tag > heading.tag
        if heading and not has_subheading and not any(key(words) for _, _, words in blocks):
            *context, title = headings.values()
            yield _line(heading), context, title
        yield from blocks


def _blocks(nodes: list[SyntaxTreeNode], context: list[str], lines: list[str]) -> Iterator[tuple[int, list[str], str]]:
    lead: list[str] = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if node.type in _LISTS:
            for item in node.children:
                yield from _blocks(item.children, context + lead, lines)
        elif node.type == "blockquote":
            yield from _blocks(node.children, context, lines)
        elif node.type == "table":
            header, *rows = (row for part in node.children for row in part.children)
            if not rows:
                yield _line(header), context, "; ".join(filter(None, map(_words, header.children)))
            for row in rows:
                pairs = zip(map(_words, header.children), map(_words, row.children), strict=True)
                # Markdown hides the cells beyond the header's last.
                beyond = re.split(r"(?<!\\)\|", lines[_line(row) - 1].strip(" \t>").removeprefix("|"))
                cells = [f"{name}: {cell}" for name, cell in pairs if cell]
                yield _line(row), context, "; ".join([*cells, *filter(None, map(tidy, beyond[len(header.children) :]))])
        elif node.type in ("fence", "code_block"):
            yield _line(node), context, "\n".join(line.rstrip() for line in node.content.split("\n"))
        elif words := _words(node):
            leads = following is not None and following.type in _LISTS and _has_words(following)
            if not (leads and words.endswith(":")):
                yield _line(node), context, words
            if leads and (words.endswith(":") or (node.parent and node.parent.type == "list_item")):
                lead = [words]
                continue
        lead = []


def _helps(part: str, body: str) -> bool:
    return bool(key(part)) and key(part) not in _SAYS_NOTHING and f"_{key(part)}_" not in f"_{key(body)}_"


def _has_words(node: SyntaxTreeNode) -> bool:
    return any(key(each.content) for each in node.walk() if each.token)


def _words(node: SyntaxTreeNode) -> str:
    return " ".join(tidy(" ".join(child.content for child in node.children)).split())


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1
