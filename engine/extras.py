"""The optional extras: whether one is installed, and how to install it."""

from importlib.util import find_spec

from toolrooms.engine.failures import Failure, SetupError

_MODULES = {
    "anthropic": ("anthropic",),
    "browser": ("playwright",),
    "cluster": ("distributed",),
    "embed": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "google": ("google", "google.genai"),  # `find_spec` raises if a module's parent is missing.
    "parquet": ("pyarrow",),
    "wiki": ("mwxml",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def install_command(extra: str) -> str:
    """To be run in a clone of Toolrooms."""
    return f"uv tool install '.[{extra}]'"


def require_extra(extra: str, purpose: str, error: type[SetupError | Failure] = SetupError) -> None:
    if not has_extra(extra):
        raise error(
            f"{purpose} needs the {extra} extra. In a clone of Toolrooms: {install_command(extra)}"
        )
