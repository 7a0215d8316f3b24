"""A thread's messages: what is kept, what a request takes from them, and what was meant."""
