"""The graph that `langgraph dev` serves. The server brings its own checkpointer."""

from hindgate.graph.build import build_graph

graph = build_graph(checkpointer=False)
