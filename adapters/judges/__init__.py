"""The judges, which assess drafts, evidence and calls. Each words the questions in its own way."""
