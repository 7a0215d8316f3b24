"""The request bodies. Fields that greedy decoding has no use for are ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field, Json, PositiveInt


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class Call(BaseModel):
    name: str
    arguments: Json[dict[str, Any]]


class ToolCall(BaseModel):
    function: Call


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[TextPart] | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content)
        return self.content or ""


class Function(BaseModel):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None


class Tool(BaseModel):
    type: Literal["function"] = "function"
    function: Function


class ChatRequest(BaseModel):
    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    messages: list[Message] = Field(min_length=1)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    stop: str | list[str] | None = None
    tools: list[Tool] | None = None
    tool_choice: Literal["none", "auto", "required"] | Tool | None = None
    stream: Literal[False] | None = None
    n: Literal[1] | None = None


class PairsRequest(BaseModel):
    model: str
    pairs: list[tuple[str, str]]


class ClassifyRequest(BaseModel):
    model: str
    pairs: list[tuple[str, str] | tuple[str]]
    window: Literal[0, 1] = 0


class EmbedRequest(BaseModel):
    model: str
    texts: list[str]
