from tests.workspace.fixtures import lake, workspace  # noqa: F401
