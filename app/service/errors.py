"""Errors as HTTP responses."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hindgate.app.auth.identity import ForbiddenError, UnauthenticatedError, public_message
from hindgate.app.service.field_errors import describe_field_error
from hindgate.app.service.guards import SECURITY_HEADERS, TooManyRequestsError, refusal
from hindgate.core import (
    ConfigError,
    ConflictError,
    HindgateError,
    InputError,
    NotFoundError,
    OverloadedError,
    ProviderError,
)

# The first match counts, so a subclass stands before its base.
_STATUS_BY_ERROR: dict[type[HindgateError], int] = {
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
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}
_MAX_FIELD_ERRORS = 5


def _http_status(error: HindgateError) -> int:
    """Return the HTTP status for this type of error, or 500 if it has none of its own."""
    for error_type, status in _STATUS_BY_ERROR.items():
        if isinstance(error, error_type):
            return status
    return 500


def handle_errors(app: FastAPI) -> None:
    """Make the app answer every error with the JSON `{"outcome": "error", "error": MESSAGE}`."""

    @app.exception_handler(HindgateError)
    async def on_hindgate_error(request: Request, error: HindgateError) -> JSONResponse:
        """Answer with the error's status, and as much of its message as the caller may read."""
        status = _http_status(error)
        caller = getattr(request.state, "caller", None)
        headers = _HEADERS_BY_STATUS.get(status, {})
        return refusal(status, public_message(error, caller), **headers)

    @app.exception_handler(RequestValidationError)
    async def on_invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
        """Answer 422, with a sentence for each of the first few fields that are wrong."""
        field_errors = error.errors()[:_MAX_FIELD_ERRORS]
        return refusal(422, " ".join(map(describe_field_error, field_errors)))

    @app.exception_handler(HTTPException)
    async def on_http_error(request: Request, error: HTTPException) -> JSONResponse:
        """Answer an HTTP error, such as an unknown route's 404, in the service's own format."""
        headers = error.headers or {}
        return refusal(error.status_code, error.detail, **headers)

    @app.exception_handler(Exception)
    async def on_unexpected_error(request: Request, error: Exception) -> JSONResponse:
        """Answer 500, and show nothing of the error. It is sent from outside `Guards`, so it needs their headers."""
        return refusal(500, public_message(error, None), **SECURITY_HEADERS)
