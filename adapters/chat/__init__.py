"""LangChain chat models: their messages, prompts and streams, and a chat model as the worker."""
