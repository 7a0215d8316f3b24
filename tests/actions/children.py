"""What the tests' other processes do."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from actions.till import APPROVE, Till, die
from langgraph.types import Command

from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core import ConflictError

LEASE = 0.4


def confirm_and_die(kind, folder, url, moment, review_id):
    """Approves by the button when given the review, and else by a resume, or in a host by a yes."""
    till = kind(folder, url, lease=LEASE)
    if moment == "unclaimed":
        till.ledger.claim = lambda *_: die()
    elif moment == "claimed":
        till.before = die
    elif moment == "written":
        till.after = die
    else:
        till.once_recorded(die)
    if review_id:
        till.agent.settle(review_id, "approve", "alice")
    elif kind is Till:
        till.invoke(Command(resume=APPROVE))
    else:
        till.say("yes")


def approve_five_times(kind, folder, url, review_id, barrier, results):
    till = kind(folder, url)

    def approve(number):
        barrier.wait(30)
        try:
            if number % 2:
                return till.agent.settle(review_id, "approve", "alice").outcome
            return till.invoke(Command(resume=APPROVE))["outcome"] if kind is Till else till.say("yes").outcome
        except ConflictError:
            return "too late"

    with ThreadPoolExecutor(5) as pool:
        results.put(list(pool.map(approve, range(5))))


def migrate(url, barrier):
    barrier.wait(30)
    checkpoints.checkpointer(SqlLedger(url).db)


def freeze_in_a_commit(folder, url):
    """Stops the whole process while it has the audit log's lock."""
    till = Till(folder, url)
    append = till.ledger.audit.append_within
    till.ledger.audit.append_within = lambda *args: (append(*args), os.kill(os.getpid(), signal.SIGSTOP))
    till.say("Hello.")
