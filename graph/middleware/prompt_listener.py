"""Finding out which prompt the host's model was really sent. Middleware after ours may have changed it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from hindgate.adapters.chat import thinking


@dataclass(frozen=True)
class SentPrompt:
    """The prompt of one call of a model: the texts of its system messages, and a digest of all of it."""

    system_texts: Sequence[str]
    digest: str


class PromptListener(BaseCallbackHandler):
    """A callback handler that keeps the prompt of each chat model which starts.

    Only here can it be told which of a model's earlier thinking still fits the prompt. So, given the
    `seals` of the thinking that may be sent, it also takes the rest out of the prompt.
    """

    run_inline = True

    def __init__(self, seals: Collection[str] | None) -> None:
        self._seals = seals
        # By the id of the model's run, and once that has ended by the id of its message too.
        self._prompts: dict[object, SentPrompt] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **options: Any
    ) -> None:
        """Keep the prompt of a model that starts. With seals, first drop the thinking that does not fit it."""
        prompt = messages[0]
        digest = ""
        if self._seals is not None:
            tools = (options.get("invocation_params") or {}).get("tools")
            digest = thinking.drop_unsealed(prompt, tools, self._seals)
        system_texts = [message.text for message in prompt if message.type == "system"]
        self._prompts[run_id] = SentPrompt(system_texts, digest)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        """File a model's prompt under the id of each message that the model has given."""
        if run_id not in self._prompts:
            return
        for generation in response.generations[0]:
            if isinstance(generation, ChatGeneration):
                self._prompts[generation.message.id] = self._prompts[run_id]

    def prompt_for(self, message: BaseMessage) -> SentPrompt | None:
        """Return the prompt to which a model answered with this message, or None if no model has run.

        Other middleware may call models too, as for moderation. If it has rebuilt the message under
        another id, the last prompt is returned.
        """
        return self._prompts.get(message.id, self.last_prompt)

    @property
    def last_prompt(self) -> SentPrompt | None:
        """The prompt of the model that started last, or None if none has."""
        return next(reversed(self._prompts.values()), None)
