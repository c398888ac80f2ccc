"""Finding the pages."""

from importlib import import_module
from pkgutil import walk_packages

from fastapi import APIRouter

from limno import web


def all_pages() -> APIRouter:
    """Gather the `router` of every module in this package that has one."""
    site = APIRouter(include_in_schema=False)
    for module in walk_packages(web.__path__, f"{web.__name__}."):
        if router := getattr(import_module(module.name), "router", None):
            site.include_router(router)
    return site
