"""How a store recognises a world, and the data folder that the settings stand for."""

import hashlib
import json
import os
import sys
from pathlib import Path

from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.binding import Origin, binding_in
from toolrooms.engine.storage.folders import folder_to_manage
from toolrooms.world.loading.worldfile import SHIPPED, path_of
from toolrooms.world.spec import WorldSpec


def origin_of(spec: WorldSpec, file: Path | None) -> Origin:
    place = _place(file) if file else Origin(program=_program(spec))
    return place._replace(name=spec.name, outline=_outline(spec))


def data_folder(settings: Settings) -> Path:
    """The folder for a command that opens no world, such as `backup`. Raises SetupError."""
    named = "world" in settings.model_fields_set
    return folder_to_manage(settings, _place(path_of(settings.world)) if named else None)


def world_in(folder: Path, settings: Settings) -> str:
    """The world that the settings name, or else the file that this folder's store belongs to."""
    binding = None if "world" in settings.model_fields_set else binding_in(folder)
    if binding is None or not binding.file:
        return settings.world
    moved_along = (folder.resolve() / binding.relative).resolve()
    return str(moved_along) if moved_along.is_file() else binding.file


def _place(file: Path) -> Origin:
    """A file's origin. A shipped world uses its name, since its path differs by installation."""
    for name in SHIPPED:
        if file.resolve() == path_of(name).resolve():
            return Origin(shipped=name)
    return Origin(file=file)


def _program(spec: WorldSpec) -> str:
    """Identifies a world built in Python: its name if it has one, else the running program."""
    if spec.name != WorldSpec.model_fields["name"].default:
        return f"name:{spec.name}"
    return os.path.abspath(getattr(sys.modules["__main__"], "__file__", os.curdir))


def _outline(spec: WorldSpec) -> str:
    """A digest of the rooms and who may enter them, so a laxer world cannot take over a store."""
    rooms = {name: (one.title, one.role, one.members) for name, one in spec.rooms.items()}
    outline = json.dumps([spec.name, spec.start, rooms], sort_keys=True)
    return hashlib.sha256(outline.encode()).hexdigest()
