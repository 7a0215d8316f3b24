"""Benchmarks of hindgate itself. `hindgate.evals` says how to add one."""
