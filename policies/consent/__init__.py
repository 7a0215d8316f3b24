"""Whether a customer's words agree to an action, or take one back."""
