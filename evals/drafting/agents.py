"""Reads the tools, the system prompt and the model of a user's agent, without running it."""

import pkgutil
import sys
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from langchain_core.tools import BaseTool

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.judges.chat import ChatJudge
from hindgate.adapters.langgraph_internals import model_of, system_prompt_of, tools_within
from hindgate.adapters.tools.toolbox import Toolbox
from hindgate.core.actions import Call
from hindgate.core.errors import ConfigError
from hindgate.core.values import Json
from hindgate.wiring.default_judge import is_scripted
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.providers import Judges
from hindgate.wiring.settings import Settings

_WHAT_TO_NAME = "name an agent from create_agent, a graph with a ToolNode, or a list of tools, as MODULE:NAME"


@dataclass(frozen=True)
class Outline:
    """What a policy is drafted from. It holds no tool, so drafting cannot call one.

    Attributes:
        schemas: Each tool as the agent's model sees it, in OpenAI's form, by its name.
        prompt: The system prompt. It is empty if the agent has none, or makes it as it runs.
    """

    schemas: Mapping[str, Json]
    prompt: str
    model: Chat | None

    def arguments(self, tool: str) -> Json:
        """Return the JSON Schema of each of a tool's arguments, by its name."""
        return dict(self.schemas[tool]["function"]["parameters"]["properties"])

    def required(self, tool: str) -> list[str]:
        """Return the names of the arguments that every call of a tool must give."""
        return list(self.schemas[tool]["function"]["parameters"]["required"])

    def always_present(self, tool: str) -> list[str]:
        """Return the arguments that are required, or have a default that is not null or empty."""
        return [name for name in self.arguments(tool) if name in self.required(tool) or name in self._defaults(tool)]

    def with_defaults(self, call: Call) -> Call:
        """Return a call as the gate's rules read it, with the default of each argument that it omits."""
        if call.name not in self.schemas:
            return call
        omitted = {name: value for name, value in self._defaults(call.name).items() if name not in call.args}
        return Call(name=call.name, args={**call.args, **omitted})

    def _defaults(self, tool: str) -> Json:
        """Return the defaults of a tool's arguments that are not null or empty."""
        defaults = {name: keyword(schema, "default") for name, schema in self.arguments(tool).items()}
        return {name: value for name, value in defaults.items() if value not in (None, "", [], {})}


def keyword(schema: object, name: str) -> object:
    """Return a keyword of a JSON Schema, such as its "type", or None. A schema may be just `true`."""
    return schema.get(name) if isinstance(schema, dict) else None


def read_agent(name: str) -> Outline:
    """Import MODULE:NAME, looking in the current folder too, and return its outline.

    Raises `ConfigError` if it cannot be imported, or has no tools.
    """
    sys.path.append(str(Path.cwd()))
    try:
        agent = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"cannot load {name!r} ({error}); {_WHAT_TO_NAME}") from None
    except (Exception, SystemExit) as error:  # The module is the user's, and may raise anything.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = "" if isinstance(error, SyntaxError) else f" at {place.filename} line {place.lineno}"
        cause = f"{type(error).__name__}: {error}"
        raise ConfigError(f"importing {name!r} failed{where} ({cause}); mend the module so that it imports") from error
    listed: list[BaseTool] = list(agent) if isinstance(agent, list | tuple) else tools_within(agent)
    tools = list({id(tool): tool for tool in listed}.values())  # Several nodes may share a tool.
    if not tools:
        raise ConfigError(f"found no tools in {name}; {_WHAT_TO_NAME}")
    return Outline(Toolbox(tools, in_host=True).schemas, system_prompt_of(agent), model_of(agent))


def choose_model(outline: Outline) -> Chat | None:
    """Return the chat judge that the settings name, or else the agent's own model, or else None.

    A scripted model cannot draft, so it counts as none.
    """
    settings = Settings.load()
    names_only_a_url = bool(settings.judge_url) and not settings.judge and not settings.judge_model
    if settings.judge == "chat" or ":" in (settings.judge or "") or names_only_a_url:
        judge = Judges(None, settings, load_policy().limits).of_model(None)
        if isinstance(judge, ChatJudge):
            return judge.model
    if outline.model is None or is_scripted(outline.model):
        return None
    return outline.model
