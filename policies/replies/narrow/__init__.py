"""The reviewer that asks narrow questions: of the local judge, Jev, a decision model, or a user's own `assess`.

It asks each sentence's role, and then what that role needs. Its patterns are English, and each can only tighten.
"""

from hindgate.policies.replies.narrow.reviewer import NarrowReviewer

__all__ = ["NarrowReviewer"]
