from tests.operations.conftest import published_once, service

__all__ = ["published_once", "service"]
