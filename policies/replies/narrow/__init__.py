"""The reviewer that asks narrow questions, for any judge that is not a chat model.

Those are the local judge, Jev, decision models and a user's own `assess`. It asks each sentence's
role, and then what that role needs. Its patterns are English, and each can only tighten a check.
"""

from hindgate.policies.replies.narrow.reviewer import NarrowReviewer

__all__ = ["NarrowReviewer"]
