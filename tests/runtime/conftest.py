from tests.workspace.fixtures import lake, orders, workspace  # noqa: F401
