import json

import pytest

from hindgate.core.evidence import Evidence
from hindgate.core.text.markdown import units
from hindgate.policies.values import check, check_code


@pytest.fixture
def mismatches():
    """Checks a draft. A text is a memory, and anything else that is no `Evidence` is a tool's JSON."""

    def item(number, given):
        if isinstance(given, Evidence):
            return given
        if isinstance(given, str):
            return Evidence(id=f"m{number}", text=given)
        return Evidence(id=f"t{number}", text=json.dumps(given), origin="tool", status="executed")

    def run(draft, *evidence, **options):
        items = [item(number, given) for number, given in enumerate(evidence, 1)]
        by_unit = [*check_code(units(draft), items), *check(units(draft), items, **options)]
        return [mismatch for found in by_unit for mismatch in found]

    return run


@pytest.fixture
def wrong(mismatches):
    """The values that a check finds fault with, as written."""
    return lambda *given, **options: [mismatch.written for mismatch in mismatches(*given, **options)]
