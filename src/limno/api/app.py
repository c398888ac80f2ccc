"""The application: every module of `routes`, behind one gate."""

from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

from fastapi import FastAPI

from limno.api import routes
from limno.api.failures import HANDLERS, Failure
from limno.api.gate import MAX_BODY_BYTES, Gate
from limno.runtime.services import Services


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Limno",
        version=version("limno"),
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN
        redoc_url=None,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers=HANDLERS,
        responses={"4XX": {"model": Failure}},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.add_middleware(Gate, workspace=services.workspace)
    # Routes are tried in order, and a prediction should not wait for the others to be ruled out.
    for module in sorted(iter_modules(routes.__path__), key=lambda module: module.name != "serving_endpoints"):
        router = import_module(f"{routes.__name__}.{module.name}").router
        app.include_router(router, max_body_size=MAX_BODY_BYTES)  # outside /api/, a route may set another
    return app
