"""Reading the host's LangChain messages as the `Thread` that `intake` takes."""

from datetime import datetime

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from hindgate.adapters.chat import transcript
from hindgate.adapters.chat.messages import read
from hindgate.core.conversation import Message
from hindgate.graph import inputs
from hindgate.graph.middleware.history import Messages, is_reply, is_spoken, note_of
from hindgate.nodes.conversation.intake import Thread
from hindgate.policies.policy import Policy


def read_thread(messages: Messages, asked: BaseMessage, thread_id: str, policy: Policy) -> Thread:
    """Return the host's messages as a thread whose last spoken message is `asked`.

    Args:
        asked: The user's message that the request answers. It is added if `messages` lack it.

    Raises:
        InputError: The policy does not accept the text of that message.
    """
    ids = [message.id for message in messages]
    earlier: Messages = messages
    later: Messages = ()
    if asked.id in ids:
        index = ids.index(asked.id)
        earlier = messages[:index]
        asked = messages[index]
        later = messages[index + 1 :]

    our_messages = read([*earlier, _with_a_word(asked), *_as_unspoken(later)])
    conversation = [inputs.prepare_message(_cut_to_size(message, policy), policy) for message in our_messages]
    spoken = [message for message in conversation if message.spoken]
    inputs.text(spoken[-1].text, policy)  # only for the error that it may raise
    return Thread(conversation, spoken, last_asked_at=_last_asked_at(earlier, thread_id))


def silent_message(message_id: str) -> HumanMessage:
    """Return a stand-in for the user's message, for a run that no such message started."""
    return HumanMessage(transcript.SILENT_USER, id=message_id)


def _as_unspoken(messages: Messages) -> list[BaseMessage]:
    """Return the messages that follow the user's, in a form in which none counts as spoken.

    Calls and results are the request's own, and stay. A "user's" message there is what other
    middleware tells the model, so it becomes a system message. The model's prose is left out.
    """
    unspoken: list[BaseMessage] = []
    for message in messages:
        if message.type == "human":
            unspoken.append(SystemMessage(message.text))
        elif not is_spoken(message):
            unspoken.append(message)
    return unspoken


def _with_a_word(message: BaseMessage) -> BaseMessage:
    """Return the message, with "(no words)" added if it has no letter or digit.

    The host answers a lone emoji, and the nodes need a word to search and judge by.
    """
    text = read([message])[0].text
    if any(character.isalnum() for character in text):
        return message
    return message.model_copy(update={"content": f"{message.text} (no words)".strip()})


def _cut_to_size(message: Message, policy: Policy) -> Message:
    """Return a spoken message cut to four times the policy's limit, and without NUL characters.

    The host stores a message even if it is too long, and that must not fail every later request.
    """
    if not message.spoken:
        return message
    most_chars = 4 * policy.limits.message_chars
    return message.model_copy(update={"text": message.text[:most_chars].replace("\0", "")})


def _last_asked_at(messages: Messages, thread_id: str) -> datetime | None:
    """Return the time of the request that got the thread's last reply, or None if that is not known."""
    for message in reversed(messages):
        if is_reply(message, thread_id):
            asked_at = note_of(message).get("asked_at")
            return datetime.fromisoformat(asked_at) if asked_at else None
    return None
