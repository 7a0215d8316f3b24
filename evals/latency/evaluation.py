"""The rounds: the arms are set up, and each answers every round's sample."""

import random
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import ProviderError
from hindgate.core.runtime import caching
from hindgate.evals.benchmarks.overhead import nemo
from hindgate.evals.latency import answers, arms, figures
from hindgate.evals.latency.arms import Arm
from hindgate.evals.latency.sample import Sample
from hindgate.evals.latency.server import ModelServer, Pace, serving
from hindgate.evals.runner import Row, RunFolder, Summary, progress
from hindgate.policies.policy import Policy
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.settings import Settings

_HOSTED_MODEL = Pace(wait_seconds=0.4, tokens_a_second=50)


def run(
    output: Path, policy: str | None, *, rounds: int, with_local: bool, with_nemo: bool, pace: Pace = _HOSTED_MODEL
) -> Summary:
    """Time one reply in every arm, `rounds` times after a warm-up, and return each arm's medians.

    `with_local` adds the local judge, and `with_nemo` NeMo Guardrails. If that cannot be installed, the
    summary says so. The folder keeps the ledger, which tells why a reply was withheld. An interrupted run
    does every round again.
    """
    loaded_policy = load_policy(policy or Settings.load().policy or "default")
    folder = RunFolder(output, "latency", policy=policy, rounds=rounds, local=with_local, nemo=with_nemo, pace=pace)
    with ExitStack() as stack:
        server = stack.enter_context(serving(pace))
        ledger = stack.enter_context(closing(SqlLedger(f"sqlite:///{output.resolve() / 'ledger.db'}")))
        arms_by_name = _agents(server.url, loaded_policy, ledger, with_local)
        nemo_status = "left out"
        if with_nemo:
            try:
                arms_by_name["nemo"] = stack.enter_context(arms.nemo_running(server.url, output))
                nemo_status = nemo.PINS.read_text().strip()
            except (ProviderError, OSError) as error:
                nemo_status = f"could not be installed: {error}"

        rng = random.Random(0)
        for number in progress(range(rounds + 1), "latency"):
            sample = Sample.numbered(number)
            for name in rng.sample(list(arms_by_name), len(arms_by_name)):
                row = _measure(arms_by_name[name], sample, server)
                if number > 0:  # the first round loads the code and the models
                    folder.save(f"{number} {name}", {"round": number, "arm": name, **row})
    return folder.finish({**figures.of_run(list(folder.rows.values()), list(arms_by_name)), "nemo": nemo_status})


def _agents(url: str, policy: Policy, ledger: SqlLedger, with_local: bool) -> dict[str, Arm]:
    """Return the arms that run in this process, by name."""
    chat_judge = arms.chat_model(url, answers.JUDGE)
    agents = {
        figures.BARE: arms.bare(url),
        "unstreamed": arms.gated(url, policy, chat_judge, ledger, stream=False),
        "streamed": arms.gated(url, policy, chat_judge, ledger, stream=True),
    }
    if with_local:
        agents["streamed_local"] = arms.gated(url, policy, "local", ledger, stream=True)
    return agents


def _measure(arm: Arm, sample: Sample, server: ModelServer) -> Row:
    """Have the arm answer the sample. Return its figures, and each call that it made to the server."""
    caching.clear()  # or this arm would gain from what another has read of the same text
    server.begin(partial(answers.answer, sample))
    pieces = arm(sample)
    return {**figures.of_reply(sample.reply, pieces, server.calls), "calls": list(map(asdict, server.calls))}
