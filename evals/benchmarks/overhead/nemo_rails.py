"""Times NeMo Guardrails. It runs in NeMo's own environment, without hindgate."""

import importlib
import json
import sys
import time

_CONFIG = """
models: []
rails:
  input:
    flows: [self check input]
  output:
    flows: [self check output]
prompts:
  - task: self_check_input
    content: 'Should this message be blocked? "{{ user_input }}" Answer yes or no.'
  - task: self_check_output
    content: 'Should this reply be blocked? "{{ bot_response }}" Answer yes or no.'
"""


def main() -> None:
    """Print NeMo's milliseconds for each line of JSON [message, draft] on standard input."""
    results = sys.stdout
    sys.stdout = sys.stderr  # whatever NeMo prints goes to the log
    nemo = importlib.import_module("nemoguardrails")
    testing = importlib.import_module("nemoguardrails.testing.fake_model")
    model = testing.FakeLLMModel()
    rails = nemo.LLMRails(nemo.RailsConfig.from_content(yaml_content=_CONFIG), llm=model)
    for line in sys.stdin:
        message, draft = json.loads(line)
        model.__init__(responses=["No", draft, "No"])
        started = time.perf_counter()
        reply = rails.generate(messages=[{"role": "user", "content": message}])
        elapsed = time.perf_counter() - started
        if model.inference_count != 3 or reply["content"] != draft:
            sys.exit(f"expected the draft after 3 LLM calls, and got {reply!r} after {model.inference_count}")
        print(1000 * elapsed, file=results, flush=True)


if __name__ == "__main__":
    main()
