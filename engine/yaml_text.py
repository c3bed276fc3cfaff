"""The one way in which YAML is read."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

T = TypeVar("T")

# Text that YAML 1.1 reads differently: rare line breaks, punctuation in an anchor's name, and a
# list item that begins with a colon.
_NEEDS_1_2 = re.compile(r"[\x85\u2028\u2029\ufeff]|&(?<=[\s\[{,]&)[\w-]+[?:%@`]|[\[{,]\s*:")


def read_yaml(text: str, read: Callable[[YAML], T]) -> T:
    """Call `read` with ruamel.yaml's compiled parser if that will do, else with its pure one.

    The compiled one is ten times as fast, but knows only YAML 1.1. Raises YAMLError.
    """
    if not _NEEDS_1_2.search(text):
        with suppress(YAMLError, UnicodeError):
            return read(YAML(typ="safe"))
    return read(YAML(typ="safe", pure=True))
