from tests.server import server  # noqa: F401
