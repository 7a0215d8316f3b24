"""Slow imports wait until something needs them. Each test looks at a fresh interpreter."""

import subprocess
import sys
from pathlib import Path

from hindgate.adapters.ledger import SqlLedger

SELDOM_NEEDED = {
    "alembic",
    "cel",
    "hindgate.adapters.embedded",
    "hindgate.adapters.files.notes",
    "hindgate.adapters.judges.local.judge",
    "hindgate.wiring.scripted",
    "hindsight_client",
    "langchain_core.language_models.fake_chat_models",
    "langchain_openai",
    "lark",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
}
IMPORT = "from hindgate.graph import HindgateMiddleware"
POLICY_WITH_RULES = Path(__file__).parent / "actions" / "till.toml"


def modules_after(*lines):
    code = "\n".join([*lines, "import sys", "print(*sys.modules)"])
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_the_middleware_starts_without_what_it_does_not_use(tmp_path):
    url = f"sqlite:///{tmp_path / 'ledger.db'}"
    SqlLedger(url).close()
    loaded = modules_after(IMPORT, f"HindgateMiddleware(policy='default', memory=False, ledger={url!r})")
    assert "hindgate.graph.middleware.middleware" in loaded
    assert loaded & SELDOM_NEEDED == set()


def test_a_policy_with_rules_loads_their_libraries_before_any_request():
    loaded = modules_after("from hindgate.graph import load_policy", f"load_policy({str(POLICY_WITH_RULES)!r})")
    assert {"cel", "lark"} <= loaded
