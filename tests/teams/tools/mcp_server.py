"""An MCP server over streamable HTTP, on the port given."""

import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("test")


@server.tool(name="who/am.i")
def who_am_i(context: Context) -> str:
    """Says which user the request named."""
    return context.request_context.request.headers["x-user"]


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
