"""The project's own manual, as the pages of the built-in corpus."""

from hashlib import sha256
from pathlib import Path

MANUAL = "manual"
SOURCE = "the Toolrooms manual"


def pages() -> list[Path]:
    """The wheel's copy, or in a checkout the files themselves."""
    packed = Path(__file__).with_name("pages")
    root = packed if packed.is_dir() else Path(__file__).parents[2]
    return [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]


def edition(paths: list[Path]) -> str:
    """A mark that changes whenever a page does."""
    digest = sha256()
    for path in paths:
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]
