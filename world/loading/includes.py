"""A world file with the files that it names by `include:` and `code_file:`, as plain data."""

from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import Any

from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import suggestion
from toolrooms.world.loading.yaml_file import MAX_CHARS, MAX_VALUES, ReadBytes, YamlFile, read_text
from toolrooms.world.problems import Place, Problem
from toolrooms.world.spec import FORMAT
from toolrooms.world.spec.commands import HOOKS, MAX_CODE_CHARS

MAX_FILES = 1000
_BY_NAME = ("rooms", "connectors", "commands", "macros")
_INCLUDED_KEYS = (*_BY_NAME, "everywhere", "agents", "include", "format")
_STAND_IN = "None"  # For code that cannot be read, so that the rest is still checked.


class WorldFiles:
    def __init__(self, path: Path, read: ReadBytes) -> None:
        """Raises SetupError if a file is not YAML."""
        self._read = read
        try:
            self._main = main = YamlFile(path, read)
        except OSError as error:
            raise SetupError(
                f"Cannot read the world file {path}: {error.strerror}. "
                "Give a YAML file, or one of: default, showcase."
            ) from None
        if main.data is None:
            raise SetupError(f"{path}:1: The file is empty. It needs `start:` and `rooms:`.")
        self.data, self.problems = main.data, list(main.problems)
        self._files = {path.resolve(): main}
        self._origins: dict[Place, tuple[YamlFile, Place]] = {}
        """For each included entry of a top-level key, its file and its place there."""
        self.code_files: dict[Place, Path] = {}
        if isinstance(self.data, dict):
            self._read_code(main)
            self._include_all()

    def report(self, problems: list[Problem]) -> str:
        placed = sorted((*self._locate(p), p.cause, p.fix) for p in problems)
        return "\n".join(f"{at}:{line}: {cause} {fix}".rstrip() for at, line, cause, fix in placed)

    def file_of(self, entry: Place) -> Path:
        """The file that has a room or a connector. A new one belongs in the main file."""
        return self._origins.get(entry, (self._main,))[0].path

    def clear(self) -> None:
        """Free the data piece by piece, since freeing one large value would hold the GIL."""
        for held in (self.data["rooms"], *(file.lines for file in self._files.values())):
            while held:
                held.popitem()

    def _locate(self, problem: Problem) -> tuple[Path, int]:
        place = _lower(problem.place)
        if problem.file:
            return problem.file, self._files[problem.file.resolve()].line(place)
        if place in self.code_files:
            return self.code_files[place], max(problem.line, 1)
        file, entry = self._origins.get(place[:2], (self._main, place[:2]))
        return file.path, file.line((*entry, *place[2:]), problem.line)

    def _report_in(self, file: YamlFile, place: Place, cause: str, fix: str) -> None:
        self.problems.append(Problem(place, cause, fix, file=file.path))

    def _include_all(self) -> None:
        """Each file is read once, however many name it."""
        waiting = [self._main]
        for file in waiting:
            for place, path in self._named_by(file):
                if path.resolve() in self._files:
                    continue
                try:
                    self._files[path.resolve()] = included = YamlFile(path, self._read)
                except OSError as error:
                    self._report_in(file, place, *_unreadable(path, error))
                    continue
                self._check_size(path)
                self.problems += included.problems
                if isinstance(included.data, dict):
                    self._read_code(included)
                    self._merge(included)
                    waiting.append(included)
                elif included.data is not None:
                    self._report_in(included, (), "The file must be a mapping.", "Begin `rooms:`.")

    def _named_by(self, file: YamlFile) -> Iterator[tuple[Place, Path]]:
        names, folder = file.data.pop("include", []), file.path.parent
        for n, name in enumerate(names if isinstance(names, list) else [names]):
            if not (isinstance(name, str) and name.isprintable()):
                fix = "Write: include: [more.yaml]"
                self._report_in(file, ("include", n), "include takes names of files.", fix)
                continue
            name = name.replace("\\", "/")
            found = sorted(glob(name, root_dir=folder)) if "*" in name else [name]
            if not found:
                fix = "A path starts from this file's folder."
                self._report_in(file, ("include", n), f"No file matches {name}.", fix)
            yield from ((("include", n), folder / one) for one in found)

    def _check_size(self, path: Path) -> None:
        files = self._files.values()
        if (
            len(files) > MAX_FILES
            or sum(file.values for file in files) > 4 * MAX_VALUES
            or sum(file.chars for file in files) > MAX_CHARS
        ):
            raise SetupError(
                f"{path}:1: A world may have {MAX_FILES:,} files, with {4 * MAX_VALUES:,} values "
                f"and {MAX_CHARS >> 20} MiB in all. Include less."
            )

    def _merge(self, file: YamlFile) -> None:
        for key, value in file.data.items():
            if key not in _INCLUDED_KEYS:
                fix = suggestion(key, _INCLUDED_KEYS).strip() or "Move it to the main file."
                self._report_in(file, (key,), f"An included file cannot have {key}.", fix)
            elif key == "format" and value != str(FORMAT):
                cause = f"This release reads format {FORMAT}."
                self._report_in(file, (key,), cause, "Upgrade Toolrooms.")
            elif key in (*_BY_NAME, "everywhere", "agents"):
                self._merge_key(file, key, value)

    def _merge_key(self, file: YamlFile, key: str, entries: Any) -> None:
        kind = dict if key in _BY_NAME else list
        if not isinstance(entries, kind):
            shape = "a mapping" if kind is dict else "a list"
            self._report_in(file, (key,), f"{key} must be {shape}.", "Correct it.")
        elif not isinstance(merged := self.data.setdefault(key, kind()), kind):
            pass  # The main file's own fault, which is reported with its shape.
        elif isinstance(merged, list):
            for n, entry in enumerate(entries):
                self._origins[key, str(len(merged))] = file, (key, n)
                merged.append(entry)
        elif isinstance(merged, dict):
            taken = {name.lower() for name in merged}
            for name, entry in dict(entries).items():
                if key != "rooms" and merged.get(name) == entry:
                    continue  # Two rooms' exports may each bring the same connector.
                if name.lower() in taken:
                    path, line = self._locate(Problem((key, name), "", ""))
                    cause = f"{name} appears twice; the first is at {path}:{line}."
                    self._report_in(file, (key, name), cause, "Rename or remove one.")
                else:
                    self._origins[key, name.lower()] = file, (key, name)
                    merged[name] = entry

    def _read_code(self, file: YamlFile) -> None:
        """Put `code` in the place of each `code_file`."""
        holders: list[tuple[Place, dict[str, Any]]] = [((), file.data)]
        holders += [(("rooms", name), room) for name, room in _mappings(file.data.get("rooms"))]
        for home, holder in holders:
            for word, command in _mappings(holder.get("commands")):
                if "code_file" in command:
                    place, name = (*home, "commands", word), command.pop("code_file")
                    if "code" in command:
                        cause = "A command has either `code` or `code_file`."
                        self._report_in(file, (*place, "code_file"), cause, "Remove one.")
                    else:
                        command["code"] = self._code(file, place, (*place, "code"), name)
            for hook in HOOKS if home else ():
                if isinstance(given := holder.get(hook), dict) and given.keys() == {"code_file"}:
                    place = (*home, hook)
                    holder[hook] = self._code(file, place, place, given["code_file"])

    def _code(self, file: YamlFile, named_at: Place, used_at: Place, name: Any) -> str:
        path, place = file.path.parent / str(name).replace("\\", "/"), (*named_at, "code_file")
        try:
            code = read_text(path, self._read).replace("\r\n", "\n").replace("\r", "\n")
            if not 0 < len(code) <= MAX_CODE_CHARS:
                raise ValueError(f"A script has 1 to {MAX_CODE_CHARS:,} characters.")
        except OSError as error:
            self._report_in(file, place, *_unreadable(path, error))
        except ValueError as error:
            self._report_in(file, place, f"Cannot use {path}.", str(error))
        else:
            self.code_files[_lower(used_at)] = path
            return code
        return _STAND_IN


def _mappings(entries: Any) -> list[tuple[str, dict[str, Any]]]:
    pairs = entries.items() if isinstance(entries, dict) else ()
    return [(name, entry) for name, entry in pairs if isinstance(entry, dict)]


def _lower(place: Place) -> Place:
    return tuple(str(part).lower() for part in place)


def _unreadable(path: Path, error: OSError) -> tuple[str, str]:
    return f"Cannot read {path}: {error.strerror}.", "A path starts from this file's folder."
