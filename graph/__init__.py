"""The graph and its entry points. With `hindgate.core`, this is the public API.

Names load on first use, so that a command that only reads settings does not import LangGraph.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hindgate.adapters.files.notes import read_notes
    from hindgate.adapters.files.table import read_table
    from hindgate.adapters.memory.hindsight import HindsightMemory
    from hindgate.adapters.memory.mental_models import MentalModels
    from hindgate.governance.bank import Remembered
    from hindgate.graph.agent import Agent
    from hindgate.graph.build import build_graph
    from hindgate.graph.gate import Checked, Gate
    from hindgate.graph.governance import Governance, Reflection
    from hindgate.graph.middleware.middleware import HindgateMiddleware
    from hindgate.graph.outcomes import Outcomes
    from hindgate.policies.policy import Policy
    from hindgate.wiring.parts import open_memory
    from hindgate.wiring.policy_file import load_policy
    from hindgate.wiring.scripted import ScriptedJudge, ScriptedMemory, ScriptedWorker

_HOMES = {
    "Agent": "graph.agent",
    "Checked": "graph.gate",
    "Gate": "graph.gate",
    "Governance": "graph.governance",
    "HindgateMiddleware": "graph.middleware.middleware",
    "HindsightMemory": "adapters.memory.hindsight",
    "Outcomes": "graph.outcomes",
    "Policy": "policies.policy",
    "Reflection": "graph.governance",
    "Remembered": "governance.bank",
    "ScriptedJudge": "wiring.scripted",
    "ScriptedMemory": "wiring.scripted",
    "ScriptedWorker": "wiring.scripted",
    "build_graph": "graph.build",
    "load_policy": "wiring.policy_file",
    "open_memory": "wiring.parts",
    "MentalModels": "adapters.memory.mental_models",
    "read_notes": "adapters.files.notes",
    "read_table": "adapters.files.table",
}
__all__ = [
    "Agent",
    "Checked",
    "Gate",
    "Governance",
    "HindgateMiddleware",
    "HindsightMemory",
    "MentalModels",
    "Outcomes",
    "Policy",
    "Reflection",
    "Remembered",
    "ScriptedJudge",
    "ScriptedMemory",
    "ScriptedWorker",
    "build_graph",
    "load_policy",
    "open_memory",
    "read_notes",
    "read_table",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"hindgate.{_HOMES[name]}"), name)
