"""Stylesheets, scripts and the icon."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from limno.errors import NotFound
from limno.web.links import STATIC

router = APIRouter()


@router.get("/static/{name}")
def static_file(name: str) -> Response:
    if name not in {file.name for file in STATIC.iterdir()}:
        raise NotFound("There is no such file.")
    return FileResponse(STATIC / name, headers={"Cache-Control": "public, max-age=31536000, immutable"})
