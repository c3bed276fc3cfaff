"""`python -m macros.switchboard`: the showcase's MCP server, by the name that world files use."""

from macros.connectors.mcp.demo_server import main

if __name__ == "__main__":
    main()
