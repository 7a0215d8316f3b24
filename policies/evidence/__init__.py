"""What counts as evidence: who wrote each part, and which part wins when two disagree."""
