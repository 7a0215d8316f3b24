"""A buyer's brief before a vendor renewal, written as you would write your own domain."""
