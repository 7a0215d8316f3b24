"""A shop behind the action gate, written as you would write your own domain."""

from hindgate.domains.retail import files, sample
from hindgate.domains.retail.graph import build, load_rules, owns, policy_chooser
from hindgate.domains.retail.rehearsal import Rehearsal
from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.tools import TOOL_NAMES

__all__ = ["TOOL_NAMES", "Rehearsal", "Shop", "build", "files", "load_rules", "owns", "policy_chooser", "sample"]
