"""Markdown and plain text: a note for each paragraph, list item or table row."""

import re
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hindgate.adapters.files.text import key, tidy

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_COMMENT = re.compile(r"^ *<!--(?:(?!^ *<!--).)*?-->", re.DOTALL | re.MULTILINE)
_BULLET = re.compile(r"^([ \t]*)[•◦▪\u2013][ \t]+", re.MULTILINE)
_SAYS_NOTHING = {"notes", "my_notes", "memory", "memories", "facts", "misc", "general", "other", "untitled"}
_LISTS = ("bullet_list", "ordered_list")


def records(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """A note is recalled alone, so it starts with the headings and the lead-in that it stood under."""
    for hidden in (_FRONT_MATTER, _COMMENT):
        text = hidden.sub(lambda found: "\n" * found[0].count("\n"), text.lstrip("\ufeff"))
    tokens = MarkdownIt("js-default").disable(["reference", "inline"]).parse(_BULLET.sub(r"\1- ", text))
    headings: dict[str, str] = {}
    for is_heading, nodes in groupby(SyntaxTreeNode(tokens).children, lambda node: node.type == "heading"):
        if is_heading:
            for node in nodes:
                headings = {tag: title for tag, title in headings.items() if tag < node.tag} | {node.tag: _words(node)}
            continue
        for line, context, body in _blocks(list(nodes), list(headings.values())):
            if key(body):
                helpful = [part.rstrip(":.") for part in context if _helps(part, body)]
                yield line, {"text": ": ".join([*helpful, body])}


def _blocks(nodes: list[SyntaxTreeNode], context: list[str]) -> Iterator[tuple[int, list[str], str]]:
    lead: list[str] = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if node.type in _LISTS:
            for item in node.children:
                yield from _blocks(item.children, context + lead)
        elif node.type == "blockquote":
            yield from _blocks(node.children, context)
        elif node.type == "table":
            header, *rows = (row for part in node.children for row in part.children)
            for row in rows:
                pairs = zip(map(_words, header.children), map(_words, row.children), strict=True)
                yield _line(row), context, "; ".join(f"{name}: {cell}" for name, cell in pairs if cell)
        elif node.type in ("fence", "code_block"):
            yield _line(node), context, "\n".join(line.rstrip() for line in node.content.split("\n"))
        elif words := _words(node):
            leads = following is not None and following.type in _LISTS
            if not (leads and words.endswith(":")):
                yield _line(node), context, words
            if leads and (words.endswith(":") or (node.parent and node.parent.type == "list_item")):
                lead = [words]
                continue
        lead = []


def _helps(part: str, body: str) -> bool:
    return bool(key(part)) and key(part) not in _SAYS_NOTHING and f"_{key(part)}_" not in f"_{key(body)}_"


def _words(node: SyntaxTreeNode) -> str:
    return " ".join(tidy(" ".join(child.content for child in node.children)).split())


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1
