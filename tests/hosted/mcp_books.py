"""An MCP server with a result of each shape."""

from mcp.server.fastmcp import FastMCP
from mcp.types import CallToolResult

server = FastMCP("books", log_level="CRITICAL")


@server.tool()
def shelves() -> list[int]:
    """The shelves with room."""
    return [12, 34, 5]


@server.tool()
def fine(card: str) -> CallToolResult:
    """A card's fine."""
    return CallToolResult(content=[], structuredContent={"card": card, "fine": 7.25})


if __name__ == "__main__":
    server.run()
