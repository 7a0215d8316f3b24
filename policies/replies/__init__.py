"""What a draft may say, and what the customer is told."""
