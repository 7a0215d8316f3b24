"""An MCP server whose refund is committed before it raises."""

import sys
from pathlib import Path

from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", log_level="CRITICAL")


@server.tool()
def tip(account: str, cents: int) -> str:
    """Tip."""
    with Path(sys.argv[1]).open("a") as payments:
        payments.write(f'{{"cents": {cents}}}\n')
    raise RuntimeError("the mail server is down")


if __name__ == "__main__":
    server.run()
