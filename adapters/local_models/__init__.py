"""The local model server. It runs in an environment of its own and imports nothing from hindgate."""
