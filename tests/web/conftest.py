from tests.server import server  # noqa: F401
from tests.web.browser import browse, chromium  # noqa: F401
