"""The language of a policy file's rules and templates."""
