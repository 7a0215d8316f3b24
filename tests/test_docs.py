"""The manual's examples run, and its links lead somewhere."""

import ast
import inspect
import json
import re
import runpy
import uuid
from pathlib import Path

import pytest
import typer.main
from langchain.agents.middleware import AgentMiddleware

from hindgate import core, graph
from hindgate.app.cli import app
from hindgate.domains import retail
from hindgate.graph import load_policy
from support.cli import hindgate, hindgate_here

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINKING_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("training/**/README.md"))]
FILES = {"notes.md": "The kettle is in the basement.\n", "deliveries.csv": "order_id,delivered_at\nW1,2026-03-14\n"}


def name_of(page: Path) -> str:
    return str(page.relative_to(ROOT))


def blocks(language):
    return [
        pytest.param(page, block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))
    ]


def run_example(code):
    """The example needs an `assert` or a `print`, and each `print` must give exactly the comment that ends its line."""
    nodes, lines = list(ast.walk(ast.parse(code))), code.splitlines()
    prints = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "print"]
    promised = {node.lineno: [lines[node.end_lineno - 1].partition(")  # ")[2]] for node in prints}
    assert [""] not in promised.values(), "end each print with a comment that says what it prints"
    assert promised or any(isinstance(node, ast.Assert) for node in nodes), "promise a result"
    printed = {}

    def record(*values):
        printed.setdefault(inspect.currentframe().f_back.f_lineno, []).append(" ".join(map(str, values)))

    Path("example.py").write_text(code)
    runpy.run_path("example.py", {"print": record})
    assert printed == promised


@pytest.fixture
def reader(live, tmp_path, monkeypatch):
    """A folder, a ledger and a memory of the reader's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HINDGATE_MEMORY_PREFIX", f"docs{uuid.uuid4().hex}")
    monkeypatch.setenv("HINDGATE_LEDGER_URL", f"sqlite:///{tmp_path / 'ledger.db'}")


def test_the_tutorial_runs_from_start_to_end(reader):
    def of(language):
        return [block.values[1] for block in blocks(language) if block.id.startswith("tutorial")]

    Path("library.toml").write_text(*of("toml"))
    run_example("\n".join(of("python")))
    audit, replay = (hindgate_here(*command.split()[1:]).stdout for command in of("sh")[1:])
    assert all(reason in audit for reason in of("text")[0].split()) and audit.count("MONITOR") == 2
    summary = json.loads(Path("first-run/summary.json").read_text())
    assert (summary["good_withheld"]["rate"], summary["faults_caught"]["rate"]) == (0, 1), replay


def test_the_tutorial_starts_its_policy_with_init(tmp_path, monkeypatch):
    def first(language):
        return next(block.values[1] for block in blocks(language) if block.id.startswith("tutorial"))

    monkeypatch.chdir(tmp_path)
    Path("library.py").write_text(first("python"))
    hindgate(*first("sh").split()[1:])
    assert load_policy("library.toml").tools["waive_fine"].record.tool == "get_card"


# tests/actions compares the output of the first example in docs/actions.md with the block below it.
@pytest.mark.parametrize(
    ("page", "code"), [block for block in blocks("python") if not block.id.startswith(("actions-0", "tutorial"))]
)
def test_a_python_example_runs_on_real_parts(page, code, reader, monkeypatch):
    monkeypatch.setenv("HINDGATE_GOVERNANCE", str(page.stem == "governance"))
    for name, text in FILES.items():
        Path(name).write_text(text)
    run_example(code)


@pytest.mark.parametrize(
    "code",
    ["x = 'assert'", "print(1)", "assert True\nprint(1)", "print(12)  # 1", "for x in []:\n    print(x)  # 1"],
)
def test_an_example_that_promises_nothing_or_breaks_its_promise_fails(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_example("print(1, 'a')  # 1 a")
    with pytest.raises(AssertionError):
        run_example(code)


@pytest.mark.parametrize(("page", "text"), blocks("toml"))
def test_a_policy_example_loads(page, text, tmp_path):
    (tmp_path / "example.toml").write_text(text)
    load = retail.load_rules if page.stem == "domains" else load_policy
    assert load(tmp_path / "example.toml").name == "example"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_and_flag_that_a_page_shows_exists(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`|\$ |bin/|\| )hindgate ([a-z][^`\n|#>]*)", text, re.M):
        command, words = typer.main.get_command(app), line.split()
        if not line.startswith(tuple(command.commands)):
            assert f"`hindgate {line}" not in text  # prose that begins with the product's name
            continue
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        flags = {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= flags | {"--help"}, line


@pytest.mark.parametrize("page", LINKING_PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("contents", [ROOT / "docs/README.md", ROOT / "README.md"], ids=name_of)
def test_a_table_of_contents_lists_every_page(contents: Path) -> None:
    listed = re.findall(r"^\| \d+\. \[.*?\]\((.*?)\)", contents.read_text(), re.M)
    pages = sorted(page for page in ROOT.glob("docs/*.md") if page.name != "README.md")
    assert sorted(contents.parent / path for path in listed) == pages


def test_every_public_class_method_and_function_has_a_docstring():
    inherited = {name for base in (core.Memory, core.Judge, AgentMiddleware) for name in vars(base)}
    bare = []
    for package in (core, graph):
        for thing in filter(callable, (getattr(package, name) for name in package.__all__)):
            own = vars(thing).items() if inspect.isclass(thing) else ()
            excused = () if thing in (core.Memory, core.Judge) else inherited
            methods = [
                each for name, each in own if inspect.isfunction(each) and name[0] != "_" and name not in excused
            ]
            bare += [each.__qualname__ for each in (thing, *methods) if not each.__doc__]
    assert bare == []


def test_every_path_that_the_contributors_guide_names_exists():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
