"""Agents that run inside a tool, such as those behind deepagents' `task`."""
