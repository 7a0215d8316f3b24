"""Errors as HTTP responses."""

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from hindgate.app.identity import ForbiddenError, Identity, UnauthenticatedError
from hindgate.app.service.guards import TooManyRequestsError, refusal
from hindgate.core import ConfigError, ConflictError, HindgateError, InputError, NotFoundError, ProviderError

log = structlog.get_logger()

_STATUS: dict[type[HindgateError], int] = {
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooManyRequestsError: 429,
    ConfigError: 500,
    InputError: 422,
    ProviderError: 502,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}}


def public_message(error: Exception, caller: Identity | None) -> str:
    """A provider's address and our settings are for operators and the log."""
    if not isinstance(error, HindgateError):
        log.error("request_crashed", error=type(error).__name__)
        return "the service failed; nothing was released"
    if isinstance(error, ProviderError | ConfigError):
        log.warning("request_failed", error=str(error))
        if caller is None or caller.role != "operator":
            return f"the {getattr(error, 'provider', 'service')} failed; nothing was released, so try again"
    return str(error)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HindgateError)
    async def ours(request: Request, error: HindgateError) -> JSONResponse:
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
        return refusal(
            status, public_message(error, getattr(request.state, "caller", None)), **_HEADERS.get(status, {})
        )

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = (f"{'.'.join(map(str, each['loc'][1:])) or 'body'}: {each['msg']}" for each in error.errors()[:5])
        return refusal(422, "; ".join(problems).encode(errors="replace").decode())
