"""Which memories a request gets, and what forgetting removes."""
