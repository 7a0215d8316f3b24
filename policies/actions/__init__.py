"""Whether a tool call may run, and who must agree first."""
