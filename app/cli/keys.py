"""`hindgate keys`: making, revoking and listing the service's API keys."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson, Project

app = Typer(help="API keys, in the file that HINDGATE_API_KEYS names.", no_args_is_help=True)

Role = StrEnum("Role", ["user", "operator"])


def _key_file_path() -> Path:
    """Return the key file's path from the settings. Raise `ConfigError` if they name none."""
    from hindgate.core import ConfigError
    from hindgate.wiring.settings import Settings

    path = Settings.load().api_keys
    if path is None:
        raise ConfigError("set HINDGATE_API_KEYS to the path of the key file")
    return path


@app.command()
def add(
    name: Annotated[str, Argument(help="The user or operator.")], project: Project = "default", role: Role = Role.user
) -> None:
    """Make a key and print it. Only its hash is stored."""
    from hindgate.app.auth.api_keys import change_keys
    from hindgate.app.auth.identity import Identity
    from hindgate.core.values import parse

    identity = parse(Identity, {"name": name, "project": project, "role": role.value}, "the key's owner")
    output.say(change_keys(_key_file_path(), add=identity).new_key)


@app.command()
def remove(name: str) -> None:
    """Revoke all of someone's keys. Running servers notice at once."""
    from hindgate.app.auth.api_keys import change_keys
    from hindgate.core import NotFoundError

    revoked = change_keys(_key_file_path(), remove=name).revoked
    if not revoked:
        raise NotFoundError(f"{name} has no key; `hindgate keys list` shows who has")
    output.say(f"Revoked {revoked}.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show who has a key."""
    from hindgate.app.auth.api_keys import read_keys

    owners = list(read_keys(_key_file_path()).keys.values())
    if as_json:
        output.emit(owners)
    else:
        rows = [(owner.name, owner.project, owner.role) for owner in owners]
        output.table(rows, "name", "project", "role")
