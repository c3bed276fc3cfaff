from tests.engine.search_providers.conftest import desk

__all__ = ["desk"]
