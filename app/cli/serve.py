"""The HTTP service, and its API keys."""

import functools
import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, GraphName, PolicyName, Project

app = Typer()
keys = Typer(help="API keys, in the file that HINDGATE_API_KEYS names.", no_args_is_help=True)
app.add_typer(keys, name="keys")

Role = StrEnum("Role", ["user", "operator"])


@app.command()
def serve(
    host: Annotated[str, Option(help="Anything but loopback needs auth.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8377,
    graph: GraphName = None,
    policy: PolicyName = None,
) -> None:
    """Run the HTTP service and the review console."""
    from hindgate.core import ConfigError, Review

    try:
        import uvicorn

        from hindgate.app.service.app import create_app
    except ModuleNotFoundError:
        raise ConfigError("serve needs an extra: install hindgate[serve]") from None
    from hindgate.app import agents
    from hindgate.app.service.guards import is_loopback
    from hindgate.domains import retail
    from hindgate.graph import Agent, resumes
    from hindgate.graph.compiled import parts_of

    agent, shop_agent = agents.load(graph, policy), functools.cache(lambda: agents.load("retail", policy))

    def agent_for(review: Review) -> Agent:
        return (
            shop_agent() if retail.owns(review) and not resumes.can_continue(review, parts_of(agent.graph)) else agent
        )

    service = create_app(agent, agent_for)
    if not service.state.parts.verifier.configured and not is_loopback(host):
        raise ConfigError(f"with no auth, serve binds loopback only; set HINDGATE_API_KEYS to listen on {host}")
    output.note(f"The console is at http://{f'[{host}]' if ':' in host else host}:{port}/")
    # Each run leaves cycles, and Python collects old ones only once they are a quarter of all that it tracks.
    gc.freeze()
    # A URL can hold a user's name, so there is no access log.
    uvicorn.run(service, host=host, port=port, access_log=False, log_level="warning", timeout_graceful_shutdown=30)


def _key_file() -> Path:
    from hindgate.core import ConfigError
    from hindgate.wiring.settings import Settings

    if (path := Settings.load().api_keys) is None:
        raise ConfigError("set HINDGATE_API_KEYS to the path of the key file")
    return path


@keys.command()
def add(
    name: Annotated[str, Argument(help="The user or operator.")], project: Project = "default", role: Role = Role.user
) -> None:
    """Make a key and print it. Only its hash is stored."""
    from hindgate.app.auth.identity import Identity, change_keys
    from hindgate.core.values import parse

    identity = parse(Identity, {"name": name, "project": project, "role": role.value}, "the key's owner")
    output.say(change_keys(_key_file(), add=identity)[0])


@keys.command()
def remove(name: str) -> None:
    """Revoke all of someone's keys. Running servers notice at once."""
    from hindgate.app.auth.identity import change_keys
    from hindgate.core import NotFoundError

    if not (removed := change_keys(_key_file(), remove=name)[1]):
        raise NotFoundError(f"{name} has no key; `hindgate keys list` shows who has")
    output.say(f"Revoked {removed}.")


@keys.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show who has a key."""
    from hindgate.app.auth.identity import read_keys

    owners = list(read_keys(_key_file()).keys.values())
    if as_json:
        output.emit(owners)
    else:
        output.table([(owner.name, owner.project, owner.role) for owner in owners], "name", "project", "role")
