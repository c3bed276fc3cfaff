"""The `toolrooms` command. Each subcommand is a module here with a Typer `app`."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper

from toolrooms.cli.importing import importing

# Only the one that is asked for is imported, which keeps start-up short.
COMMANDS = {
    "init": "Make a small world to start from.",
    "serve": "Start a world and open its doors.",
    "run": "Play lines as an admin in an embedded world.",
    "research": "Build a cited dossier, or replay one from its evidence.",
    "idea-check": "Search for prior art and judge whether an idea is new.",
    "backtest": "Score an agent's forecasts, each sealed at its date.",
    "account": "Add accounts, and give them rights, tokens and passwords.",
    "mcp": "Serve an embedded world to an MCP client over stdio.",
    "backup": "Copy a world's store to one file, even while it is served.",
    "restore": "Verify a backup and make a data folder from it.",
    "unbind": "Give a store to the next world that opens it.",
    "check": "Report every problem in a world file, and play its tests.",
    "save": "Write what was built from inside into the world's files.",
    "doctor": "Ask each outside service a question whose answer is known.",
    "corpus": "Build and search collections of your own documents.",
}
SUBCOMMANDS = ("backtest compare", "backtest export", "backtest score")
"""Each has a module of its own, since it needs far less than its command."""


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # An ASCII terminal must not cause a traceback.
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _run(sys.argv[1:] or ["--help"])
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    if arguments[0] == "--version":
        from importlib.metadata import version

        print(f"toolrooms {version('toolrooms')}")
    elif arguments[0] in ("-h", "--help"):
        print("Usage: toolrooms COMMAND [--help] ...\n")
        print("\n".join(f"  {command:12}{about}" for command, about in COMMANDS.items()))
    else:
        return _run_command(arguments)
    return 0


def _run_command(arguments: list[str]) -> int:
    with importing():  # These two bring in pydantic, which --help can do without.
        from toolrooms.engine.failures import Failure, SetupError
        from toolrooms.engine.text import clean, suggestion

    words = arguments[: 2 if " ".join(arguments[:2]) in SUBCOMMANDS else 1]
    try:
        if words[0] not in COMMANDS:
            advice = suggestion(words[0], COMMANDS) or " Try toolrooms --help."
            raise SetupError(f"There is no command {words[0]}.{advice}")
        with importing():
            app = import_module(f"toolrooms.cli.{'_'.join(words).replace('-', '_')}").app
        app(arguments[len(words) :], prog_name=f"toolrooms {' '.join(words)}")
    except SetupError as error:
        print(clean(str(error)), file=sys.stderr)
        return 2
    except Failure as failure:
        print(clean(failure.message), file=sys.stderr)
        return 2 if failure.code == "usage" else 1
    return 0


if __name__ == "__main__":
    main()
