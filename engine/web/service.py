"""The public place of `Service`."""

from toolrooms.engine.upstream.service import Service

__all__ = ["Service"]
