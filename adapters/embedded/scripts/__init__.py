"""Programs that run by path in other interpreters, and so import nothing from hindgate."""
