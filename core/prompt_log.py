"""What a thread's worker has been sent, so that its next prompt can start the same way."""

from hindgate.core.conversation import Message
from hindgate.core.values import Frozen


class Line(Frozen):
    """One message of a prompt.

    Attributes:
        source: The fingerprint of the conversation's message that it stands for, or "" for a
            message that we added.
        message: What was sent. None when that was the conversation's message, of which no copy is
            kept.
        label: What was put before its text, such as `[o1] `.
        postscript: What was put after it.
    """

    source: str = ""
    message: Message | None = None
    label: str = ""
    postscript: str = ""


class Step(Frozen):
    """What one prompt added to the one before it.

    Attributes:
        lines: The new messages.
        rules: Our rules that it was the first to give. The first step's are in the system message.
        notes: A digest of the memories that held from here on, or "" when there were none.
        seal: A digest of the reply's thinking with this whole prompt, or "" when the reply had
            none.
    """

    lines: tuple[Line, ...] = ()
    rules: tuple[str, ...] = ()
    notes: str = ""
    seal: str = ""


class PromptLog(Frozen):
    """The prompts of one thread.

    Only the ledger keeps it, as it holds memories and withheld drafts.

    Attributes:
        steps: The prompts in order, each as what it added.
        reply: The answer to the last of them, as the model wrote it.
        private_to: The id of a request in which the worker read an operator's note. No other
            request may use this log.
    """

    steps: tuple[Step, ...] = ()
    reply: Message | None = None
    private_to: str = ""

    @property
    def added(self) -> list[Message]:
        """Return the messages that we added: memories, notices, withheld drafts and objections."""
        return [line.message for step in self.steps for line in step.lines if line.message and not line.source]
