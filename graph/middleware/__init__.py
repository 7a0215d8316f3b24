"""`HindgateMiddleware`: the graph's nodes, run between the steps of someone else's agent, which is called the host."""
