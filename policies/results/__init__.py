"""Reads a tool's result to tell whether its call is done, has failed, or is unclear."""

from hindgate.policies.results.fates import Fate, fate, is_only_presumed, read

__all__ = ["Fate", "fate", "is_only_presumed", "read"]
