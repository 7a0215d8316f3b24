"""From settings and a policy file to the parts of a graph."""
