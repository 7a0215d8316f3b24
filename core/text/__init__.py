"""Text as both rules and judges read it: sentences, Markdown, JSON and quotations."""
