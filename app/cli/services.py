"""`hindgate up`, `down` and `status` for the embedded services, and `migrate` for the ledger."""

from typing import TYPE_CHECKING

from typer import Typer

from hindgate.app.cli import output
from hindgate.app.cli.options import AsJson

if TYPE_CHECKING:
    from hindgate.adapters.embedded import Services

app = Typer()


def _embedded_services() -> "Services":
    """Return the embedded services of the configured home folder, without starting any."""
    from hindgate.adapters.embedded import Services
    from hindgate.wiring.settings import Settings

    settings = Settings.load()
    return Services(settings.home, settings.cache)


@app.command()
def up(as_json: AsJson = False) -> None:
    """Install and start whatever is not configured elsewhere, with all its models. Other commands do so as needed."""
    from hindgate.wiring import providers
    from hindgate.wiring.parts import wire

    parts = wire()
    for start in (parts.memory, parts.judge, parts.worker):
        start()
    providers.download_all_models(parts.judge(), parts.settings)
    status(as_json)


@app.command()
def down(as_json: AsJson = False) -> None:
    """Stop the embedded services. The data stays."""
    stopped = _embedded_services().down()
    text = f"Stopped {', '.join(stopped)}." if stopped else "Nothing was running."
    output.result({"stopped": stopped}, text, as_json)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the embedded services. Starts nothing."""
    services = _embedded_services().status()
    if as_json:
        output.emit(services)
        return
    rows = []
    for service in services:
        state = "running" if service.running else "stopped"
        rows.append((service.name, state, service.pid or "", service.url or "", service.log))
    output.table(rows, "service", "state", "pid", "address", "log")
    for service in services:
        if service.note:
            output.say(service.note)


@app.command()
def migrate() -> None:
    """Create or upgrade the ledger's tables and the checkpoints'."""
    from hindgate.adapters.ledger import SqlLedger, checkpoints
    from hindgate.wiring.parts import ledger_url
    from hindgate.wiring.settings import Settings

    ledger = SqlLedger(ledger_url(Settings.load()))
    checkpoints.checkpointer(ledger.db)
    output.say(f"The ledger is at format {ledger.db.revision()}.")
