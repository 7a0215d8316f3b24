"""`eval latency`: how long a customer waits for the first words of a reply, and for the last.

Each round sends one support conversation through every arm, in a shuffled order. All arms call one
loopback server that has the pace of a hosted model, for the reply and for any check of it. The arms:

bare            `create_agent` alone, streaming
unstreamed      the same with our middleware, a chat judge and `stream = false`
streamed        the same with `stream = true`
streamed_local  the same with the local judge
nemo            NeMo Guardrails, whose `self check output` rail checks each chunk before it is sent

No arm has memory. The conversation is model-written and model-labelled.
"""

from hindgate.evals.latency.evaluation import run

__all__ = ["run"]
