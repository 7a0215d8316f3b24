"""Compares the commands and programs of a draft with the evidence."""

import builtins
import itertools
import re
from collections.abc import Sequence

from hindgate.policies.values.parsers.text_values import values

CODE = re.compile(r"```\w*+\n?(.*?)```|`([^`\n]+)`", re.DOTALL)
"""A fenced block (group 1) or inline code (group 2)."""
# "<name>", "{name}", "$NAME", "YOUR_KEY" or "PROJECT_ID"
_PLACEHOLDER = re.compile(
    r"<[^<>\n]{1,60}>|\$?\{[\w -]{1,60}\}|\$[A-Z_]{2,60}|\b(?:YOUR|MY)_\w{1,60}|\b[A-Z]{1,30}_(?:NAME|ID)\b"
)
_ANY_WORD = "<_>"
# A line with a call, an assignment, an import or a last colon, and no option such as "--all".
_PROGRAM_LINE = re.compile(r"^(?!.*\s--?[a-z])(?:.*\w\(|(?:\w+ )?\w+ = |import |from |\w+=\S*,$|.*:$)")
# What a program takes from elsewhere: modules, attributes, functions and the names of arguments.
_API_NAME = re.compile(r"(?:(?<=\.)|(?<=import )|(?<=from ))[A-Za-z_]\w*|\b[A-Za-z_]\w*+(?=[(=])")
_DEFINED_NAME = re.compile(r"\b(?:(?<=def )|(?<=function )|(?=\w+ = ))\w+")
_STRING = re.compile(r""""[^"]*"|'[^']*'""")
_URL = re.compile(r"https?://[\w.-]+")
_MOST_ARGUMENTS = 40
_MOST_PLACES = 50
_MOST_WORDS_BEFORE_OPTION = 3


def is_only_a_value(inline_code: str) -> bool:
    """Return whether inline code is only an amount, a date or a contact, and so no command."""
    return any(
        value.written == inline_code and (value.is_money or value.days or value.is_contact)
        for value in values(inline_code)
    )


def find_code_lines(text: str) -> list[str]:
    """Return the code of a text that must be checked: inline code, and the lines of its blocks.

    Comments in blocks are left out, as is inline code that is only an amount, a date or a contact.
    Each result has single spaces, and no "()" at its end.
    """
    lines: list[str] = []
    for block, inline_code in CODE.findall(text):
        if not is_only_a_value(inline_code):
            lines.append(inline_code)
        block_lines = block.replace("\\\n", " ").splitlines()
        lines += [line for line in block_lines if not line.lstrip().startswith(("# ", "// "))]
    return [" ".join(line.split()).removesuffix("()") for line in lines if re.search(r"\w", line)]


def has_command(text: str, command: str) -> bool:
    """Return whether a text has the command, or a usage line that allows it.

    Both must have single spaces. A placeholder such as `<name>` on either side stands for any word.
    """
    # The look-behind comes last, so that the search can skip ahead to the command's own letters.
    as_whole_words = rf"{re.escape(command)}(?![\w/-])(?<![\w-].{{{len(command)}}})"
    if re.search(as_whole_words, text):
        return True
    program, *arguments = _PLACEHOLDER.sub(_ANY_WORD, command).split()
    if not arguments or len(arguments) > _MOST_ARGUMENTS:
        return program == _ANY_WORD
    chars_to_read = 4 * len(command) + 200
    for mention in itertools.islice(re.finditer(f"{re.escape(program)} ", text), _MOST_PLACES):
        following_text = text[mention.end() : mention.end() + chars_to_read]
        documented = _PLACEHOLDER.sub(_ANY_WORD, following_text).split()
        if len(documented) >= len(arguments) and all(map(_argument_matches, arguments, documented)):
            return True
        if _follows_usage_line(arguments, documented):
            return True
    return False


def _argument_matches(argument: str, documented: str) -> bool:
    """Return whether a command's argument is the documented one.

    With a placeholder in either, both or neither must be an option, with the same name before "=".
    """
    if _ANY_WORD not in argument + documented:
        return argument == documented.rstrip("`.,")
    is_same_sort = argument.startswith("-") == documented.startswith("-")
    return is_same_sort and argument.split("=")[:-1] == documented.split("=")[:-1]


def _follows_usage_line(arguments: list[str], documented: list[str]) -> bool:
    """Return whether the documented words are a usage line that allows a command's arguments.

    `add NAME [--size SIZE]` allows any arguments after "add", but only its own options.
    """
    subcommand = list(itertools.takewhile(lambda word: word[0].islower(), documented))
    next_words = documented[len(subcommand) :][: _MOST_WORDS_BEFORE_OPTION + 1]
    is_usage_line = any(word.startswith("[-") for word in next_words)
    allowed_options = {word.strip("[]()").partition("=")[0] for word in documented}
    used_options = {word.partition("=")[0] for word in arguments if word.startswith("-")}
    return is_usage_line and arguments[: len(subcommand)] == subcommand and used_options <= allowed_options


def follows_docs(line: str, block: str, docs: Sequence[str]) -> bool:
    """Return whether a line of a program uses only the names and sites that the docs give.

    It may also use built-ins and what its fenced `block` defines. The block must use at least one
    name from the docs. False for a shell command or inline code.
    """
    if not block.lstrip().startswith("```") or not _PROGRAM_LINE.search(line):
        return False
    documented_names = {name for text in docs for name in re.findall(r"\w+", text)}
    if documented_names.isdisjoint(_API_NAME.findall(block)):
        return False
    line_names = set(_API_NAME.findall(_STRING.sub('""', line)))
    outside_names = line_names - set(_DEFINED_NAME.findall(block)) - set(dir(builtins))
    if not outside_names <= documented_names:
        return False
    return all(any(url in text for text in docs) for url in _URL.findall(line))
