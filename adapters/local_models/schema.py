"""The model server's request bodies. Fields that greedy decoding has no use for are ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field, Json, PositiveInt


class TextPart(BaseModel):
    """One part of a message's content. The local models read only text."""

    type: Literal["text"]
    text: str


class Call(BaseModel):
    """The tool and the arguments of an earlier call. The arguments arrive as a JSON string."""

    name: str
    arguments: Json[dict[str, Any]]


class ToolCall(BaseModel):
    """An entry of an assistant message's `tool_calls`."""

    function: Call


class Message(BaseModel):
    """A chat message, in OpenAI's format."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        """Return the content as one string, with a line for each part, or "" if it has none."""
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content)
        return self.content or ""


class Function(BaseModel):
    """A tool's name and description, and the JSON schema of its arguments."""

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None


class Tool(BaseModel):
    """A tool that the model may call, or the one that `tool_choice` names."""

    type: Literal["function"] = "function"
    function: Function


class ChatRequest(BaseModel):
    """The body of `POST /v1/chat/completions`. Streams and several choices are refused."""

    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    messages: list[Message] = Field(min_length=1)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    stop: str | list[str] | None = None
    tools: list[Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | Tool | None = None
    stream: Literal[False] | None = None
    n: Literal[1] | None = None


class ExtractRequest(BaseModel):
    """The body of `POST /extract`. Each pair is a question and the text to look in."""

    model: str
    pairs: list[tuple[str, str]]


class ClassifyRequest(BaseModel):
    """The body of `POST /classify`. `window` says which text of a long pair is split."""

    model: str
    pairs: list[tuple[str, str] | tuple[str]]
    window: Literal[0, 1] = 0


class MissingRequest(BaseModel):
    """The body of `POST /missing`, which asks what has yet to be downloaded for these models."""

    models: list[str]


class EmbedRequest(BaseModel):
    """The body of `POST /embed`."""

    model: str
    texts: list[str]
