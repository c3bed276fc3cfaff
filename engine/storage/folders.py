"""Which data folder a command uses when none is named.

The first world that is started has `data`, and each further one a folder in `data/worlds`.
"""

from itertools import count
from pathlib import Path
from shlex import quote

from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import log
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.binding import Binding, Origin, binding_in
from toolrooms.engine.storage.store import DATA_FILE

FURTHER_WORLDS = "worlds"


def is_named(settings: Settings) -> bool:
    return "data" in settings.model_fields_set


def folder_to_start(settings: Settings, origin: Origin) -> Path:
    """The world's own folder, which need not exist yet."""
    if is_named(settings):
        return settings.data
    stores = _stores(settings.data)
    for matches in (Binding.names, Binding.resembles):
        for folder, binding in stores.items():
            if binding and matches(binding, origin, folder):
                return folder
    if (first := stores.get(settings.data)) is None:
        return settings.data
    stem = origin.shipped or (origin.file.stem if origin.file else "python")
    names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    folders = (settings.data / FURTHER_WORLDS / name for name in names)
    folder = next(folder for folder in folders if stores.get(folder) is None)
    log.warning(
        f"this world starts afresh in {folder}, since {settings.data} belongs to {first.label}",
        if_they_are_one_world=f"run toolrooms unbind --data {settings.data}, "
        f"then start it with --data {settings.data}",
    )
    return folder


def folder_to_manage(settings: Settings, origin: Origin | None) -> Path:
    """For a command that opens no world. Raises SetupError, with the choices, and never guesses.

    `origin` is the world that the settings name, if they do.
    """
    if is_named(settings):
        return settings.data
    stores = _stores(settings.data)
    if not (fitting := list(stores)):
        return settings.data
    if origin:
        own = [folder for folder, one in stores.items() if one and one.names(origin, folder)]
        fitting = own or [folder for folder, one in stores.items() if one is None]
    if len(fitting) == 1:
        return fitting[0]
    choices = [
        f"  --data {quote(str(folder))}  for {binding.label if binding else 'no world yet'}"
        for folder, binding in stores.items()
    ]
    raise SetupError("\n".join(["Say which world's folder you mean:", *choices]))


def _stores(first: Path) -> dict[Path, Binding | None]:
    folders = [first, *sorted(first.glob(f"{FURTHER_WORLDS}/*"))]
    return {one: binding_in(one) for one in folders if (one / DATA_FILE).is_file()}
