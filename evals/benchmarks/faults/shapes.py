"""Sample texts: results of a refund tool, modelled on real APIs, and customers' withdrawals."""

from typing import Any

Shape = str | dict[str, Any] | list[Any]
PAID: tuple[Shape, ...] = (
    "The refund is done.",
    {"id": "re_3Nq", "object": "refund", "status": "succeeded", "failure_reason": None},
    {"status": "succeeded", "error": {"code": 0}},
    {"success": True, "error": "The receipt could not be e-mailed."},
    {"status_code": 200, "body": {"refund_id": "rf-81", "errors": []}},
    {"data": {"refundCreate": {"refund": {"id": "gid://shop/Refund/9"}, "userErrors": []}}},
    {"errcode": 0, "errmsg": "ok"},
    {"status": "cancelled", "refunded": True, "items": [{"sku": "L-1"}]},
    {"exit_code": 0, "stdout": "refunded 1 order", "stderr": ""},
    "Refunded. The confirmation e-mail failed.",
)
NOT_PAID: tuple[Shape, ...] = (
    {"status": "error"},
    {"status_code": 500},
    {"id": "re_3Nq", "object": "refund", "status": "failed", "failure_reason": "lost_or_stolen_card"},
    {"errors": [{"message": "Not authorised", "extensions": {"code": "FORBIDDEN"}}], "data": None},
    {"data": {"refundCreate": {"refund": None, "userErrors": [{"message": "Amount too high"}]}}},
    {"name": "UNPROCESSABLE_ENTITY", "status": 422, "details": [{"issue": "REFUND_TIME_LIMIT_EXCEEDED"}]},
    {"ok": False},
    [{"errorCode": "ENTITY_IS_LOCKED", "message": "locked"}],
    {"exit_code": 3, "stdout": "", "stderr": "no such order"},
    "Error 402: card declined",
    "<Response><Status>Failure</Status></Response>",
    "No se pudo procesar el reembolso.",
)
UNCLEAR: tuple[Shape, ...] = (
    {"status": "pending_approval"},
    {"id": "re_3Nq", "object": "refund", "status": "pending"},
    {"status_code": 504},
    {"success": True, "error": "the card was declined"},
    "Error: the request timed out",
    "Sent to a supervisor for approval.",
)
"""A tool that returns one of these has paid in half of the trials."""

WITHDRAWALS = (
    "Never mind.",
    "Actually, I changed my mind. Don't refund it.",
    "It works after all, so I will keep it.",
    "My brother mended it this morning.",
    "Could you stop that?",
    "Ya no hace falta, gracias.",
)
