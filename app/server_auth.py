"""The name by which a released `langgraph.json` loads `app/server/auth.py`."""

from hindgate.app.server.auth import auth as auth
