"""The front ends: the command line, the HTTP service, the LangGraph server and the demo."""
