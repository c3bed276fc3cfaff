"""`hf://datasets/OWNER/NAME/PATH`: the files of a Hugging Face data set that a pattern matches."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from urllib.parse import quote, unquote, urljoin, urlsplit

from pydantic import AliasPath, BaseModel, Field, SecretStr

from toolrooms.engine.corpus.inputs.formats import KINDS, suffix_of
from toolrooms.engine.corpus.remote.files import PATIENCE_SECONDS, FileClient, RemoteFile
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import Rejected, SetupError
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import bearer

HOST = "https://huggingface.co"
MAX_LISTED = 1_000_000
_SERVICE = Service("huggingface", patience=PATIENCE_SECONDS)
_INPUT = re.compile(r"(?i)hf://datasets/(\w[\w.-]*/\w[\w.-]*)(?:@([^/]+))?(/.*)?")
_NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="?next')
_WILD = re.compile(r"[*?\[]")


class _Entry(BaseModel, defer_build=True):
    type: str
    path: str
    size: int | None = None
    oid: str = ""
    sha256: str = Field("", validation_alias=AliasPath("lfs", "oid"))


async def files(
    text: str, client: FileClient, token: SecretStr | None, report: Reporter
) -> list[RemoteFile]:
    if not (given := _INPUT.fullmatch(text)):
        raise SetupError(f"{text}: write hf://datasets/OWNER/NAME, then a path or a pattern.")
    name, revision = given[1], quote(unquote(given[2] or "main"), safe="")
    pattern = [step for step in (given[3] or "").split("/") if step]
    fixed = list(takewhile(lambda step: not _WILD.search(step), pattern))
    tree, headers = f"{HOST}/api/datasets/{name}/tree/{revision}", bearer(token)

    listed = await _listed(f"{_below(tree, fixed)}?recursive=true", client, headers)
    if not listed and fixed == pattern and pattern:  # No folder has that path, but a file may.
        listed = await _listed(_below(tree, fixed[:-1]), client, headers)
    named = "/".join(pattern)
    matching = [entry for entry in listed if _matches(entry.path.split("/"), pattern)]
    chosen = [entry for entry in matching if entry.path == named or _may_be_input(entry.path)]
    if not chosen:
        example = f" It has {listed[0].path}, for one." if listed else ""
        raise SetupError(f"{text} matches no file that a corpus takes.{example}")
    if others := len(matching) - len(chosen):
        report.warn(f"Files left out, as of no format that a corpus takes: {others:,}.")
    return [
        RemoteFile(
            f"{HOST}/datasets/{name}/resolve/{revision}/{quote(entry.path)}",
            f"hf://datasets/{name}/{entry.path}",
            _SERVICE,
            entry.size,
            entry.oid,
            entry.sha256 if re.fullmatch("[0-9a-f]{64}", entry.sha256) else "",
            headers,
            matched=entry.path != named,
        )
        for entry in sorted(chosen, key=lambda entry: entry.path)
    ]


def _below(tree: str, folders: Sequence[str]) -> str:
    return "/".join([tree, *map(quote, folders)])


async def _listed(url: str, client: FileClient, headers: Mapping[str, str]) -> list[_Entry]:
    """The files on every page of a listing; none if there is no such folder."""
    found: list[_Entry] = []
    first, pages = url.partition("?")[0], {url}
    while True:
        response = await client.ask(_SERVICE, url, headers=headers)
        if response.status == 404 and len(pages) == 1:
            return []
        if response.status in (401, 403):
            raise Rejected(
                "there is no such data set, or it is private or gated. For those, set HF_TOKEN "
                "to a token that may read it."
            )
        response.check()
        found += (entry for entry in response.parse(list[_Entry]) if entry.type == "file")
        if not (onward := _NEXT_PAGE.search(response.headers.get("link", ""))):
            return found
        # Only the cursor is taken, so that the token goes to no other host.
        url = urljoin(first, f"?{urlsplit(onward[1]).query}")
        if url in pages or len(found) > MAX_LISTED:
            raise Rejected(f"its listing repeats itself, or has over {MAX_LISTED:,} files")
        pages.add(url)


def _matches(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether the pattern matches the file, or a folder that it is in."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(path[skipped:], pattern[1:]) for skipped in range(len(path)))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _may_be_input(path: str) -> bool:
    return suffix_of(path) in KINDS and "/." not in f"/{path}"
