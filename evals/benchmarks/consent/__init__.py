"""`eval consent`: how many real consents are accepted, and how many other answers."""
