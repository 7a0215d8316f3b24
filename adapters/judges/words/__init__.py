"""The word judge, whose linear models run in this process."""
