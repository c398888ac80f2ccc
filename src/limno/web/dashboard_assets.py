"""The scripts and styles of charts."""

import gzip
from functools import cache
from hashlib import sha256

from fastapi import APIRouter, Request, Response

from limno.dashboards.assets import asset
from limno.errors import NotFound

router = APIRouter()
_NAMES = ("plotly.js", "charts.js", "charts.css", "board.js", "board.css")


@router.get("/charts/{name}")
def chart_file(name: str, request: Request) -> Response:
    if name not in _NAMES:
        raise NotFound("There is no such file.")
    packed, tag = _packed(name)
    headers = {"Cache-Control": "public, no-cache", "ETag": tag, "Vary": "Accept-Encoding"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    media_type = "text/css" if name.endswith(".css") else "text/javascript"
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, headers=headers | {"Content-Encoding": "gzip"}, media_type=media_type)
    return Response(asset(name), headers=headers, media_type=media_type)


@cache
def _packed(name: str) -> tuple[bytes, str]:
    return gzip.compress(asset(name), 1), f'W/"{sha256(asset(name)).hexdigest()[:16]}"'
