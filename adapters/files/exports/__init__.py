"""What other products export. Each module turns one product's entries into messages."""
