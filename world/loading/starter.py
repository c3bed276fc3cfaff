"""The files of a small world to start from."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from toolrooms.engine.failures import SetupError
from toolrooms.world.loading.schema import json_schema
from toolrooms.world.plugin import Plugin

_ENV_EXAMPLE = """\
# Copy this to .env, which stays out of git. Toolrooms reads it in the folder where it is run.

# So that commands in this folder need no --world.
TOOLROOMS_WORLD=world.yaml

# Your email or web address, for public services. Wikipedia allows few requests without it.
# TOOLROOMS_CONTACT=

# For the connector in world.yaml.
# WEATHER_URL=https://api.open-meteo.com
# WEATHER_KEY=
"""
_GITIGNORE = ".env\n/data/\n/corpora/\n"


class StarterFiles(NamedTuple):
    written: list[str]
    kept: list[str]
    """Those that were there already."""


def write_starter(folder: Path, plugins: Sequence[Plugin]) -> StarterFiles:
    contents = {
        "world.yaml": (files("toolrooms.worlds") / "starter.yaml").read_text("utf-8"),
        "world.schema.json": json.dumps(json_schema(plugins), indent=2) + "\n",
        ".env.example": _ENV_EXAMPLE,
        ".gitignore": _GITIGNORE,
    }
    try:
        kept = [name for name in contents if (folder / name).exists()]
        if "world.yaml" in kept:
            raise SetupError(f"{folder / 'world.yaml'} exists already. Name another folder.")
        written = [name for name in contents if name not in kept]
        folder.mkdir(parents=True, exist_ok=True)
        for name in reversed(written):  # The world last, so that a failed try can be repeated.
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(contents[name])
    except OSError as error:
        raise SetupError(f"Cannot make a world in {folder}: {error.strerror}.") from None
    return StarterFiles(written, kept)
