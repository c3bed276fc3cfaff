"""Drafting a world's files so that they load as the world that is wanted."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from toolrooms.engine.failures import SetupError
from toolrooms.world.building.drafts import Drafts
from toolrooms.world.building.yaml_output import as_data
from toolrooms.world.building.yaml_patch import newline_of, patched
from toolrooms.world.layout import Layout
from toolrooms.world.loading.includes import WorldFiles
from toolrooms.world.loading.worldfile import CheckedWorld, read_world
from toolrooms.world.problems import Place
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.commands import HOOKS

# A change to an anchored value also changes its aliases, which the next round writes out in full.
_ROUNDS = 4

Difference = tuple[tuple[str, str], dict[str, Any] | None, dict[str, Any] | None]
"""A room or a connector, as it is and as it should be. None where there is none."""


def differences(old: WorldSpec, new: WorldSpec) -> Iterator[Difference]:
    for key in ("connectors", "rooms"):
        before, after = getattr(old, key), getattr(new, key)
        for name in before | after:
            one, other = before.get(name), after.get(name)
            if one is not other and one != other:
                yield (key, name), one and as_data(one), other and as_data(other)


def draft(found: CheckedWorld, wanted: WorldSpec, drafts: Drafts) -> Layout:
    """Draft the files until they load as `wanted`, and return that layout. Raises SetupError."""
    for _ in range(_ROUNDS):
        files, layout, problems = found
        if layout is None or layout.file is None:
            break
        if not (left := list(differences(layout.spec, wanted))):
            if problems:
                break
            return layout
        _draft_once(files, left, drafts)
        try:
            found = read_world(layout.file, layout.plugins, drafts.read)
        except SetupError as error:
            raise SetupError(f"The edits would leave YAML that cannot be read: {error}") from None
    if found.problems:
        raise SetupError(f"The files would not load:\n{found.written.report(found.problems)}")
    name = left[0][0][1]
    raise SetupError(f"The way {name} is written cannot be kept. Copy it from: build export")


def _draft_once(files: WorldFiles, left: list[Difference], drafts: Drafts) -> None:
    changes: dict[Path, tuple[dict[str, Any], dict[str, Any]]] = {}
    uses = Counter(path.resolve() for path in files.code_files.values())
    for place, old, new in left:
        path = files.file_of(place)
        if old and new and place[0] == "rooms":
            _keep_code_files(files, uses, place, (old, new), drafts)
        for side, entry in zip(changes.setdefault(path, ({}, {})), (old, new), strict=True):
            side.setdefault(place[0], {}).update({} if entry is None else {place[1]: entry})
    for path, (before, after) in changes.items():
        try:
            drafts.rewrite(path, partial(patched, old=before, new=after, quote_unicode=False))
        except UnicodeError:
            # Python's escapes for what the encoding lacks are also YAML's, inside double quotes.
            quoted = partial(patched, old=before, new=after, quote_unicode=True)
            drafts.rewrite(path, quoted, errors="backslashreplace")


def _keep_code_files(
    files: WorldFiles,
    uses: Counter[Path],
    room: Place,
    sides: tuple[dict[str, Any], dict[str, Any]],
    drafts: Drafts,
) -> None:
    """New code goes to the script's `code_file`, unless another script reads that file too."""
    old, new = sides
    scripts: list[tuple[Place, Any, Any]] = [((hook,), old, new) for hook in HOOKS]
    for word, command in old.get("commands", {}).items():
        scripts.append((("commands", word, "code"), command, new.get("commands", {}).get(word, {})))
    for place, before, after in scripts:
        if (path := files.code_files.get((*room, *place))) is None:
            continue
        key = place[-1]
        stays = after.get(key) == before[key] or (
            key in after and uses[path.resolve()] == 1 and _draft_code(path, after[key], drafts)
        )
        named = {"code_file": os.path.relpath(path, files.file_of(room).parent)}
        for side in (before, after) if stays else (before,):
            del side[key]
            side.update(named if key == "code" else {key: named})


def _draft_code(path: Path, code: str, drafts: Drafts) -> bool:
    try:
        drafts.rewrite(path, lambda text: code.replace("\n", newline_of(text)))
    except UnicodeError:
        return False
    return True
