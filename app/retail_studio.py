"""The name by which a released `langgraph.json` loads `app/server/retail.py`."""

from hindgate.app.server.retail import graph as graph
