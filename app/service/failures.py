"""Errors as HTTP responses."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hindgate.app.auth.identity import ForbiddenError, UnauthenticatedError, public_message
from hindgate.app.service.guards import TooManyRequestsError, refusal
from hindgate.app.service.wording import sentence
from hindgate.core import (
    ConfigError,
    ConflictError,
    HindgateError,
    InputError,
    NotFoundError,
    OverloadedError,
    ProviderError,
)

_STATUS: dict[type[HindgateError], int] = {
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooManyRequestsError: 429,
    ConfigError: 500,
    InputError: 422,
    OverloadedError: 503,
    ProviderError: 502,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HindgateError)
    async def ours(request: Request, error: HindgateError) -> JSONResponse:
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
        return refusal(
            status, public_message(error, getattr(request.state, "caller", None)), **_HEADERS.get(status, {})
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return refusal(422, " ".join(map(sentence, error.errors()[:5])))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, **error.headers or {})

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        return refusal(500, public_message(error, None))
