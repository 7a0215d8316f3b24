"""`hindgate ask` and `hindgate demo`."""

import uuid
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hindgate.app.cli import exit_codes, output, reports
from hindgate.app.cli.options import AsJson, GraphName, PolicyName, Project, Thread, User

app = Typer()


@app.command()
def ask(
    text: Annotated[str, Argument(help="The message.")],
    user: User,
    project: Project = "default",
    agent: Annotated[str, Option(help="A role from the policy.")] = "assistant",
    thread: Thread = None,
    language: Annotated[str | None, Option(help="The customer's, such as es. By default, the messages tell.")] = None,
    memory: Annotated[bool, Option(help="Read memory.")] = True,
    judge: Annotated[bool, Option(help="Consult the judge.")] = True,
    policy: PolicyName = None,
    graph: GraphName = None,
    as_json: AsJson = False,
) -> None:
    """Ask a question. Exits 0 answered, 3 clarify or confirm, 4 review, 1 error, 2 bad input."""
    from hindgate.app import agents
    from hindgate.core import HindgateError
    from hindgate.graph import runs

    request_id = uuid.uuid4().hex
    thread_id = str(uuid.uuid4()) if thread is None else thread
    context = {
        "user": user,
        "project": project,
        "agent": agent,
        "memory": memory,
        "judge": judge,
        "request_id": request_id,
        "language": language,
    }
    try:
        compiled_graph = agents.load(graph, policy, thread_id=thread).graph
        state = runs.run_for_operator(compiled_graph, text, context, thread_id)
    except HindgateError as error:
        if as_json:
            output.emit(reports.error_fields(error, request_id, thread_id))
        raise
    if as_json:
        output.emit(reports.state_fields(state))
    else:
        reports.print_reply(state)
    raise Exit(exit_codes.BY_OUTCOME[str(state["outcome"])])


@app.command()
def demo() -> None:
    """Show the gate at work, with real memory and real models."""
    from hindgate.app.demo.tour import run

    run()
