"""The `toolrooms` command. Each subcommand is a module here with a Typer `app`."""

import gc
import os
import sys
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from typing import Any

# Only the one that is asked for is imported, which keeps start-up short.
COMMANDS = {
    "serve": "Start a world and open its doors.",
    "run": "Play lines as an admin in an embedded world.",
    "research": "Build a cited dossier, or replay one from its evidence.",
    "idea-check": "Search for prior art and judge whether an idea is new.",
    "backtest": "Score an agent's forecasts, each sealed at its date.",
    "account": "Add accounts, and give them rights, tokens and passwords.",
    "mcp": "Serve an embedded world to an MCP client over stdio.",
    "backup": "Copy a world's store to one file, even while it is served.",
    "restore": "Verify a backup and make a data folder from it.",
    "check": "Report every problem in a world file, and play its tests.",
    "doctor": "Ask each outside service a question whose answer is known.",
    "corpus": "Build and search collections of your own documents.",
}
# Each of these libraries loads another for a feature that we do not use, unless that import fails.
_UNUSED_IMPORTS = {"structlog": "rich", "opentelemetry.sdk.resources": "psutil"}


def main() -> None:
    # Nothing made by an import is garbage, so the collector would only scan it again and again.
    gc.disable()
    from engine.failures import Failure, SetupError
    from engine.text import clean

    if isinstance(sys.stdout, TextIOWrapper):  # An ASCII terminal must not cause a traceback.
        sys.stdout.reconfigure(errors="replace")
    try:
        status = _run(sys.argv[1:])
    except SetupError as error:
        print(clean(str(error)), file=sys.stderr)
        status = 2
    except Failure as failure:
        print(clean(failure.message), file=sys.stderr)
        status = 2 if failure.code == "usage" else 1
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    from engine.failures import SetupError
    from engine.text import suggestion

    name = arguments[0] if arguments else "--help"
    if name == "--version":
        print(f"toolrooms {version('toolrooms')}")
    elif name in ("-h", "--help"):
        print("Usage: toolrooms COMMAND [--help] ...\n")
        print("\n".join(f"  {command:12}{about}" for command, about in COMMANDS.items()))
    elif name not in COMMANDS:
        advice = suggestion(name, COMMANDS) or " Try toolrooms --help."
        raise SetupError(f"There is no command {name}.{advice}")
    else:
        app = _load(f"toolrooms.cli.{name.replace('-', '_')}")
        app(arguments[1:], prog_name=f"toolrooms {name}")
    return 0


def _load(module: str) -> Any:
    """A subcommand's app, without the costs that would double the time to start."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")  # It reads every package's metadata.
    for library, unused in _UNUSED_IMPORTS.items():
        if sys.modules.setdefault(unused, None) is None:  # type: ignore[arg-type]
            import_module(library)
            del sys.modules[unused]
    app = import_module(module).app
    gc.freeze()
    gc.set_threshold(50_000, 5, 20)
    gc.enable()
    return app


if __name__ == "__main__":
    main()
