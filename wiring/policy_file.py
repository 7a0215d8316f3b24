"""Reading a policy file. Each one holds only what it changes in the policy that it extends."""

import tomllib
from pathlib import Path
from typing import Any

from hindgate.adapters.files.text import read_text
from hindgate.core.errors import ConfigError, InputError
from hindgate.core.values import parse
from hindgate.policies import policy as policies
from hindgate.policies.policy import Policy

_SHIPPED_POLICIES = ("default", "baseline")


def load_policy(source: str | Path | Policy = "default", *, base: Policy | None = None) -> Policy:
    """Return a policy, merged with those that it extends.

    Args:
        source: "default", "baseline", or the path of a TOML file. A `Policy` is returned as it is.
        base: Takes the place of the default policy, which a file extends unless it names another.

    Raises:
        ConfigError: The file cannot be read, or is no valid policy.
    """
    if isinstance(source, Policy):
        return source
    tables = _load_tables(_resolve(source, Path()), base, extended_by=())
    return parse(Policy, tables, f"policy {source}", ConfigError)


def _resolve(source: str | Path, folder: Path) -> Path:
    """Return the absolute path of a shipped policy's file, or of one named from `folder`."""
    if source in _SHIPPED_POLICIES:
        return Path(policies.__file__).with_name(f"{source}.toml").resolve()
    return (folder / Path(source).expanduser()).resolve()


def _load_tables(path: Path, base: Policy | None, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    """Return a policy file's tables, merged over those of the policies that it extends.

    Args:
        base: Takes the place of the default policy.
        extended_by: The files that led to this one, by which a loop is noticed.
    """
    is_default = path == _resolve("default", Path())
    if is_default and base is not None:
        return base.model_dump(mode="json", exclude_none=True)
    if path in extended_by:
        raise ConfigError(f"policy {path} extends itself; remove its `extends`")
    tables = _read_toml(path)
    if is_default:
        return tables
    if tables.setdefault("format", 1) != 1:
        raise ConfigError(f"policy {path} has format {tables['format']!r}; this release reads `format = 1`")

    parent_path = _resolve(str(tables.pop("extends", "default")), path.parent)
    inherited = _load_tables(parent_path, base, (*extended_by, path))
    judges = tables.get("judges")
    if isinstance(judges, dict) and "default" in judges:
        # What a file says of every judge beats what its parent said of one.
        tables["judges"] = dict.fromkeys(inherited["judges"], judges["default"])
        for name, table in judges.items():
            tables["judges"][name] = _merge(judges["default"], table)
    _add_inherited_fields(tables.get("confidential"), inherited.get("confidential"))
    return dict(_merge(inherited, {"name": path.stem, **tables}))


def _add_inherited_fields(table: Any, inherited: Any) -> None:
    """Add a parent's confidential fields to a file's own, so that naming one more reveals no other."""
    if not (isinstance(table, dict) and isinstance(inherited, dict)):
        return
    inherited_fields = inherited.get("fields")
    own_fields = table.get("fields")
    if isinstance(inherited_fields, list) and isinstance(own_fields, list):
        table["fields"] = inherited_fields + [field for field in own_fields if field not in inherited_fields]


def _read_toml(path: Path) -> dict[str, Any]:
    """Return the tables of one policy file.

    Raises `ConfigError` if it is unreadable, invalid or empty.
    """
    try:
        tables = tomllib.loads(read_text(path))
    except InputError as error:
        raise ConfigError(f"policy: {error}; name a TOML file, `default` or `baseline`") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"policy {path} is not valid TOML: {error}") from None
    if not tables:
        raise ConfigError(f'policy {path} is empty or has only comments; write your rules, or `extends = "default"`')
    return tables


def _merge(parent: Any, child: Any) -> Any:
    """Return a policy's value laid over the one that it inherits.

    Tables merge key by key, and lists of rules by name. Any other value replaces the parent's, and so
    does a tool's `record` that names its read, since the parent's `args` were for another.
    """
    if isinstance(parent, dict) and isinstance(child, dict):
        merged = dict(parent)
        for key, value in child.items():
            names_a_read = key == "record" and isinstance(value, dict) and "tool" in value
            merged[key] = value if names_a_read else _merge(parent.get(key), value)
        return merged
    if child == [] and parent and _is_rule_list(parent):
        return parent  # an empty list removes no rule
    if child and _is_rule_list(parent) and _is_rule_list(child):
        return _merge_rules(parent, child)
    return child


def _is_rule_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _merge_rules(inherited: list[dict[str, Any]], rules: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the inherited rules, each changed by the rule with its name, then the new rules."""
    rules_by_name: dict[Any, dict[str, Any]] = {str(rule.get("name")): rule for rule in rules}
    inherited_names = {rule.get("name") for rule in inherited}
    changed = [_change_rule(rule, rules_by_name.get(rule.get("name"), {})) for rule in inherited]
    new = [rule for rule in rules if str(rule.get("name")) not in inherited_names]
    return changed + new


def _change_rule(rule: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return a rule with some keys changed. Of an ownership rule, only the message may be."""
    if rule.get("ownership") and changes.keys() - {"name", "message"}:
        raise ConfigError(f"the rule {rule['name']!r} checks ownership; only its message can be changed")
    return rule | changes
