"""What the LangGraph server loads."""
