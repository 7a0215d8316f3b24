"""`eval load`: two replicas under load, one of which is killed and restarted.

Two `hindgate serve` processes run the production profile with JWTs, and share only a scratch
PostgreSQL database and Hindsight. The worker and judge are instant, and the governance bank is off.

Each conversation is a user with a secret fact, who pays invoices one after another. A payment needs
the user's confirmation, and one in ten an operator's approval too. The tool never deduplicates.
Every request goes to a random replica, and is sent again unchanged when it fails. Halfway, the
busier replica gets SIGKILL.

The checks then read the tool's rows, the worker's prompts, the ledger and the checkpoints. Latency
is a client's wait for a request, with its queueing and its retries.
"""

from hindgate.evals.benchmarks.load.benchmark import run

__all__ = ["run"]
