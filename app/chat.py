"""The name by which a released `langgraph.json` loads `app/server/chat.py`."""

from hindgate.app.server.chat import graph as graph
