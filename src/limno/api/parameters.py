"""What routes ask for in their signatures."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, BeforeValidator
from starlette.concurrency import run_in_threadpool

from limno.api.gate import bearer_token
from limno.runtime.services import Services
from limno.workspace.session import Session

Json = dict[str, Any]


async def _caller(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Session:
    lake: Session | None = getattr(request.state, "lake", None)
    return lake or await run_in_threadpool(request.app.state.services.workspace.sign_in, bearer_token(request.headers))


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Caller = Annotated[Session, Depends(_caller)]
Server = Annotated[Services, Depends(_services)]
Number = Annotated[int, Path(ge=0, lt=2**63)]
PageSize = Annotated[int, Query(ge=0, description="0 leaves it to the server.")]


def shaped_like(model: type[BaseModel]) -> BeforeValidator:
    """`Annotated[Json, shaped_like(Model)]` is a body that is documented as the model, and arrives as it was sent."""
    return BeforeValidator(lambda body: body, json_schema_input_type=model)
