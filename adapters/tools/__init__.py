"""LangChain tools: their arguments, running them, and their results."""
