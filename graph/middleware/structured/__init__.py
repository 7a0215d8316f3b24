"""Structured answers, which an agent with a `response_format` gives."""
