"""Reads Markdown and plain text as rows: one for each paragraph, list item or table row."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hindgate.adapters.files.cells import Record, snake_case, tidy
from hindgate.adapters.files.notices import LeftOut

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_OPENS_WITH_SETTING = re.compile(r"---\s*(?:[a-z]|(?:Title|Author|Date|Tags):)")  # "---\ntags: x"
_COMMENT = re.compile(r"^ *<!--(?:(?!^ *<!--).)*?-->", re.DOTALL | re.MULTILINE)
_FANCY_BULLET = re.compile(r"^([ \t]*)[•◦▪\u2013][ \t]+", re.MULTILINE)
# A heading's, a bullet's or a numbered item's mark, with a no-break space after it.
_MARK_AND_NBSP = re.compile(r"^([ \t]*(?:#{1,6}|[-*+•◦▪\u2013]|\d+[.)]))\xa0", re.MULTILINE)
# "Bob is vegan", but not "What is due" or "These are due:".
_STATEMENT = re.compile(r"(?i)(?!wh|how\b)\S.* (?:am|is|are|was|were|has|have|must|cannot|will) .*[^?:]")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
_GENERIC_HEADINGS = {"notes", "my_notes", "memory", "memories", "facts", "misc", "general", "other", "untitled"}
_LIST_TYPES = ("bullet_list", "ordered_list")


class _Block(NamedTuple):
    """The text of one note.

    Its `context` is the headings and lead-ins above it, outermost first.
    """

    line: int
    context: list[str]
    text: str


def records(text: str, left_out: LeftOut, *, markdown: bool) -> Iterator[Record]:
    """Yield a row for each paragraph, list item, table row and code block.

    A note is recalled alone, so its text starts with the headings and the lead-in that it stood
    under, as in `Atlas: Rules: Test first`.
    """
    text = _blank_hidden_lines(text.lstrip("\ufeff"), left_out, markdown)
    text = _MARK_AND_NBSP.sub(r"\1 ", text)
    lines = _FANCY_BULLET.sub(r"\1- ", text).split("\n")
    nodes = _parse(_mark_dividers(lines, markdown))
    for block in _blocks_by_section(nodes, lines):
        if snake_case(block.text):
            context = [part.rstrip(":.") for part in block.context if _adds_context(part, block.text)]
            yield block.line, {"text": ": ".join([*context, block.text])}
        else:
            left_out["lines with no words"] += 1


def _blank_hidden_lines(text: str, left_out: LeftOut, markdown: bool) -> str:
    """Return the text with front matter and HTML comments made blank lines, counted in `left_out`."""
    patterns = {}
    # Plain text that opens with a divider and `Alice: vegan` has no front matter.
    if markdown or _OPENS_WITH_SETTING.match(text):
        patterns["lines of front matter"] = _FRONT_MATTER
    patterns["lines of comments"] = _COMMENT
    for kind, pattern in patterns.items():
        hidden_lines = [line for hidden in pattern.findall(text) for line in hidden.split("\n")]
        left_out[kind] += sum(1 for line in hidden_lines if snake_case(line))
        text = pattern.sub(lambda hidden: "\n" * hidden[0].count("\n"), text)
    return text


def _parse(lines: list[str]) -> list[SyntaxTreeNode]:
    """Return the top-level Markdown blocks of the lines.

    Markup inside a line is left as written.
    """
    parser = MarkdownIt("js-default").disable(["reference", "inline"])
    return SyntaxTreeNode(parser.parse("\n".join(lines))).children


def _mark_dividers(lines: list[str], markdown: bool) -> list[str]:
    """Return the lines with `***` in place of each `---` or `===` that only divides notes.

    Markdown would take the text above such a line for a heading. All lines of one spelling count as
    dividers if two of them enclose a text or, unless the file is `markdown`, if one stands under a
    statement.
    """
    headings_by_underline = {}
    for node in _parse(lines):
        if node.type == "heading" and node.map and node.markup in ("-", "="):
            start, end = node.map
            headings_by_underline[end - 1] = (start, _node_text(node))
    dividers = set()
    for index, (start, title) in headings_by_underline.items():
        underline = lines[index].strip()
        if len(underline) == len(title):  # drawn to fit, so it is a heading's
            continue
        is_also_above = start - 1 in headings_by_underline and lines[start - 1].strip() == underline
        has_several_lines = index - start > 1
        is_statement = title.endswith(".") or has_several_lines or bool(_STATEMENT.fullmatch(title))
        if is_also_above or (is_statement and not markdown):
            dividers.add(underline)
    marked_lines = list(lines)
    for index in headings_by_underline:
        if lines[index].strip() in dividers:
            marked_lines[index] = "***"
    return marked_lines


def _blocks_by_section(nodes: list[SyntaxTreeNode], lines: list[str]) -> Iterator[_Block]:
    """Yield a document's blocks, each with its headings.

    A heading with nothing under it is a block.
    """
    later_headings = [index for index, node in enumerate(nodes) if index and node.type == "heading"]
    titles_by_tag: dict[str, str] = {}  # "h1" to "h6"
    for start, end in pairwise([0, *later_headings, len(nodes)]):
        section = nodes[start:end]
        if not section or section[0].type != "heading":
            yield from _blocks(section, [], lines)
            continue
        heading, *body = section
        titles_by_tag = {tag: title for tag, title in titles_by_tag.items() if tag < heading.tag}
        titles_by_tag[heading.tag] = _node_text(heading)
        titles = list(titles_by_tag.values())
        blocks = list(_blocks(body, titles, lines))
        has_subheading = end < len(nodes) and nodes[end].tag > heading.tag
        if not has_subheading and not any(snake_case(block.text) for block in blocks):
            yield _Block(_line_number(heading), titles[:-1], titles[-1])
        yield from blocks


def _blocks(nodes: list[SyntaxTreeNode], context: list[str], lines: list[str]) -> Iterator[_Block]:
    """Yield the blocks in these nodes, at any depth.

    Text that leads into a list joins the context of its items. If it ends in a colon, it is no
    block itself.
    """
    lead_in: list[str] = []
    for node, next_node in zip_longest(nodes, nodes[1:]):
        next_lead_in = []
        if node.type in _LIST_TYPES:
            for item in node.children:
                yield from _blocks(item.children, context + lead_in, lines)
        elif node.type == "blockquote":
            yield from _blocks(node.children, context, lines)
        elif node.type == "table":
            yield from _table_blocks(node, context, lines)
        elif node.type in ("fence", "code_block"):
            code = "\n".join(line.rstrip() for line in node.content.split("\n"))
            yield _Block(_line_number(node), context, code)
        elif text := _node_text(node):
            precedes_list = next_node is not None and _is_list_with_words(next_node)
            only_introduces_list = precedes_list and text.endswith(":")
            is_list_item = node.parent is not None and node.parent.type == "list_item"
            if not only_introduces_list:
                yield _Block(_line_number(node), context, text)
            if only_introduces_list or (precedes_list and is_list_item):
                next_lead_in = [text]
        lead_in = next_lead_in


def _table_blocks(table: SyntaxTreeNode, context: list[str], lines: list[str]) -> Iterator[_Block]:
    """Yield a block such as `Who: Ana; Job: QA` for each row, or one for a header with no rows."""
    header, *rows = (row for part in table.children for row in part.children)
    names = [_node_text(cell) for cell in header.children]
    if not rows:
        yield _Block(_line_number(header), context, "; ".join(filter(None, names)))
    for row in rows:
        cells = [_node_text(cell) for cell in row.children]
        named_cells = [f"{name}: {cell}" for name, cell in zip(names, cells, strict=True) if cell]
        # Markdown hides the cells beyond the header's last, so they are read from the line itself.
        source = lines[_line_number(row) - 1].strip(" \t>").removeprefix("|")
        extra_cells = [tidy(cell) for cell in _UNESCAPED_BAR.split(source)[len(names) :]]
        yield _Block(_line_number(row), context, "; ".join([*named_cells, *filter(None, extra_cells)]))


def _adds_context(heading: str, text: str) -> bool:
    """Return whether a heading says something that the text does not. `Notes` never does."""
    heading_words = snake_case(heading)
    if not heading_words or heading_words in _GENERIC_HEADINGS:
        return False
    return f"_{heading_words}_" not in f"_{snake_case(text)}_"


def _is_list_with_words(node: SyntaxTreeNode) -> bool:
    if node.type not in _LIST_TYPES:
        return False
    return any(snake_case(inner.content) for inner in node.walk() if inner.token)


def _node_text(node: SyntaxTreeNode) -> str:
    """Return the text of a paragraph, heading or cell, on one line."""
    text = tidy(" ".join(child.content for child in node.children))
    return " ".join(text.split())


def _line_number(node: SyntaxTreeNode) -> int:
    """Return the line on which a node starts, counting from 1."""
    return node.map[0] + 1 if node.map else 1
