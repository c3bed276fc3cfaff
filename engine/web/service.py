"""The public place of `Service`."""

from engine.upstream.service import Service

__all__ = ["Service"]
