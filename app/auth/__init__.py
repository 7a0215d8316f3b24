"""Who is calling. The HTTP service and the LangGraph server share this."""
