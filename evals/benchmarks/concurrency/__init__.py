"""`eval concurrency`: how many requests reach a slow model at once, and on how many threads.

It also shows whether operators wait behind those requests.
"""

FACT = "The staging server listens on port 8443."
QUESTION = "Which port does staging use?"
