"""Measurements, which `hindgate eval` and `hindgate calibrate` run, and the drafts of `hindgate init`.

What a user runs on their own agent:

    judge/          `eval judge`: whether the configured judge is good enough
    conversations/  `eval conversations`: logs replayed as they were, and with seeded faults
    drafting/       `init`: a policy file drafted from an agent, and tried on its logs
    stages.py       `eval review` and `eval preflight`: one stage on labelled rows
    latency/        `eval latency`: how long a customer waits for a reply
    calibration.py  `calibrate`: thresholds chosen from labelled rows

Benchmarks of hindgate itself:

    benchmarks/     a module or a folder for each command, under the command's name
    learning/       `eval learning`, which is here because `hindgate.evals.learning.run` is public

What they share:

    runner.py       the output folder, the settings, resuming, progress and summary.json
    scratch.py      temporary ledgers and databases
    stats.py        rates and intervals
    report.py       report.html
    labelled.py     reading labelled rows
    verdicts.py     what is kept of the gate's decisions

To add a benchmark, write `benchmarks/NAME.py` with a `run` that states its steps and its figures:

    def run(output: Path, sizes: list[int]) -> Summary:
        folder = RunFolder(output, "NAME", sizes=sizes)
        with Scratch() as scratch:
            measure = partial(_measure, ledger=scratch.open_ledger())  # from a size to a row
            folder.run_steps({str(size): size for size in sizes}, measure, label="sizes")
        return folder.finish({"slowest_ms": max(row["ms"] for row in folder.rows.values())})

Then give it a command in `app/cli/evals/benchmarks.py`. The command exits 1 if the summary has a
true value under `failed`. A benchmark that outgrows one file becomes a folder, with its `run` in
`benchmark.py`.
"""
