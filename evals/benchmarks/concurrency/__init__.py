"""How many requests reach a slow model at once, on how many threads, and whether operators wait behind them."""

FACT = "The staging server listens on port 8443."
QUESTION = "Which port does staging use?"
