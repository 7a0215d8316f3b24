"""`hindgate serve`: running the HTTP service."""

import functools
import gc
from typing import Annotated

from typer import Option, Typer

from hindgate.app.cli import keys, output
from hindgate.app.cli.options import GraphName, PolicyName

app = Typer()
app.add_typer(keys.app, name="keys")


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

    agent = agents.load(graph, policy)

    @functools.cache
    def retail_agent() -> Agent:
        return agents.load("retail", policy)

    def agent_for(review: Review) -> Agent:
        """Return the served agent, or the shop's for a retail review that only it can continue."""
        if retail.owns(review) and not resumes.can_continue(review, parts_of(agent.graph)):
            return retail_agent()
        return agent

    service = create_app(agent, agent_for)
    if not service.state.parts.verifier.configured and not is_loopback(host):
        raise ConfigError(f"with no auth, serve binds loopback only; set HINDGATE_API_KEYS to listen on {host}")
    url_host = f"[{host}]" if ":" in host else host  # an IPv6 address needs brackets
    output.note(f"The console is at http://{url_host}:{port}/")
    # Each run leaves cycles, and Python collects old ones only once they are a quarter of all that
    # it tracks.
    gc.freeze()
    # A URL can hold a user's name, so there is no access log.
    uvicorn.run(service, host=host, port=port, access_log=False, log_level="warning", timeout_graceful_shutdown=30)
