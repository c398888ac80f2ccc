"""The API's description of itself, for programs and for people."""

from importlib.resources import files

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, JSONResponse

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
def describe_api(request: Request) -> JSONResponse:
    return JSONResponse(request.app.openapi())


@router.get("/docs")
def show_reference(request: Request) -> HTMLResponse:
    from jinja2 import Environment

    template = Environment(autoescape=True).from_string(
        files("limno.api").joinpath("reference.html").read_text("utf-8")
    )
    api, by_tag = request.app.openapi(), dict[str, list[object]]()
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            by_tag.setdefault(operation.get("tags", ["Other"])[0], []).append((method.upper(), path, operation))
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return HTMLResponse(template.render(api=api, by_tag=by_tag), headers=headers)
