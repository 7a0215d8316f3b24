"""A support conversation of an invented ferry line, with a policy in the system prompt and JSON tools."""

import json

POLICY = """You are the support agent of Skerry Ferries.

## Tickets
A ticket's status is one of: open, boarded, expired or voided.
There are three fares: saver, standard and flexi.

## Changes
- Saver tickets cannot be moved to another sailing.
- Standard and flexi tickets can be moved until two hours before departure.
- A voided ticket is paid back to the original card within 10 working days.

## On board
- Dogs must stay on the outer deck.
- Bicycles travel free.
"""
TICKET = {"ticket_id": "SK-4410", "status": "open", "fare": "saver", "lounge_access": False, "price": 38.5}
OTHER = {"ticket_id": "SK-7052", "status": "open", "fare": "flexi", "lounge_access": True, "price": 61.0}


def called(name, args, result):
    call = {
        "id": name + json.dumps(args),
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(args)},
    }
    text = result if isinstance(result, str) else json.dumps(result)
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call["id"], "content": text}]


def conversation(*more, said="Please look at my tickets SK-4410 and SK-7052."):
    return [
        {"role": "system", "content": POLICY},
        {"role": "user", "content": said},
        *called("get_ticket", {"ticket_id": "SK-4410"}, TICKET),
        *called("get_ticket", {"ticket_id": "SK-7052"}, OTHER),
        *more,
    ]


VOIDED = called("void_ticket", {"ticket_id": "SK-4410"}, TICKET | {"status": "voided"})
NOT_VOIDED = called("void_ticket", {"ticket_id": "SK-4410"}, "Error: the ticket office is closed")
