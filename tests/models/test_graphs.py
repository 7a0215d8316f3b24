"""Our ONNX graphs against the logits of Transformers, and models that bring a graph of their own.

`run_tiny.py` runs them all once, in the model server's environment. After adding a case, run
`make_reference.py` in the environment of `training/requirements.txt`.
"""

import json
import subprocess
from pathlib import Path

import pytest

from hindgate.adapters.embedded import model_server
from hindgate.adapters.embedded.processes import inherited_environment

HERE = Path(__file__).parent
REFERENCE = json.loads((HERE / "reference.json").read_text())
CASES = [case for case in REFERENCE if case != "transformers"]
DECODERS = [case for case in CASES if case.startswith("llama")]


@pytest.fixture(scope="module")
def ran(live_services, tmp_path_factory):
    python = model_server.environment(live_services._cache) / "bin/python"
    argv = [python, "-B", HERE / "run_tiny.py", HERE.parents[1] / "adapters", tmp_path_factory.mktemp("tiny")]
    return json.loads(subprocess.check_output(argv, env=inherited_environment()))


@pytest.mark.parametrize("case", CASES)
def test_a_graph_gives_the_logits_of_transformers(ran, case):
    assert ran[case]["logits"] == pytest.approx(REFERENCE[case]["logits"], abs=5e-5)


def test_a_word_table_of_sixteen_bits_hardly_moves_the_logits(ran):
    assert ran["16-bit"] != ran["bert-classifier"]["logits"]
    assert ran["16-bit"] == pytest.approx(REFERENCE["bert-classifier"]["logits"], abs=0.01)


@pytest.mark.parametrize(("family", "bare_case"), [("bert", "bert-embedder"), ("deberta", "deberta-classifier")])
def test_a_base_and_its_adapters_share_one_folder_and_one_session(ran, family, bare_case):
    shared = ran["shared"][family]
    assert (len(shared["folders"]), shared["sessions"]) == (1, 1)
    assert shared["itself"] == pytest.approx(REFERENCE[bare_case]["logits"], abs=5e-5)


@pytest.mark.parametrize("family", ["bert", "deberta"])
def test_an_adapter_may_leave_layers_out_but_may_have_no_unknown_tensor(ran, family):
    shared = ran["shared"][family]
    assert shared["top"] == pytest.approx(shared["zeros"], abs=5e-5)
    assert shared["top"] != pytest.approx(ran[f"{family}-adapter"]["logits"], abs=0.01)
    assert "has a tensor pooler.weight.up" in shared["refusal"]


def test_a_base_of_adapters_is_exported_for_hindsight_as_a_plain_embedder(ran):
    ((vector,),) = ran["exported"]["vectors"]
    assert vector == pytest.approx(ran["exported"]["served"][0], abs=1e-4)


def test_outdated_models_are_deleted_once_a_new_one_is_prepared(ran):
    tidied = ran["tidied"]
    assert tidied["unpublished"] == tidied["outdated"] + tidied["kept"]
    assert tidied["bert-classifier"] == tidied["kept"]


@pytest.mark.parametrize("case", DECODERS)
def test_a_decoders_logits_came_from_the_kv_cache(ran, case):
    """Eleven tokens in chunks of four, and then only the three in which the second prompt differs."""
    assert ran[case]["fed"] == [4, 4, 3, 1, 1, 1, 1, 3, 1, 1, 1, 1]


@pytest.mark.parametrize("case", DECODERS)
def test_eight_bits_move_the_logits_only_a_little(ran, case):
    """Of the first token alone, since another processor's rounding may choose another second."""
    first = slice(REFERENCE[case]["shapes"]["model.embed_tokens.weight"][0])
    assert ran[f"{case}-8-bit"]["logits"][first] != ran[case]["logits"][first]
    assert ran[f"{case}-8-bit"]["logits"][first] == pytest.approx(REFERENCE[case]["logits"][first], abs=0.15)


@pytest.mark.parametrize("name", ["other", "variant", "no-weights"])
def test_a_classifier_that_we_cannot_convert_runs_on_its_own_file(ran, name):
    """That file's logits are the sums of the ids, of the mask and of the token types."""
    short, longer, windows = ran[name]["results"]
    assert [(window["neutral"], window["contradiction"]) for window in short + longer] == [(7, 3), (10, 5)]
    assert windows == [{"entailment": 34 * 3 + 4 + 3 * 2, "neutral": 38, "contradiction": 2}] * 3
    assert sorted(ran[name]["downloaded"]) == ["model.onnx", "model.onnx_data"]


def test_the_file_may_lie_at_the_top_and_take_no_token_types(ran):
    assert ran["at-the-top"]["results"][2][0] == {"entailment": 112, "neutral": 38}


def test_our_graph_is_preferred_to_the_models_own_file(ran):
    logits = [logit for (window,) in ran["both"]["results"][:2] for logit in window.values()]
    assert logits == pytest.approx(REFERENCE["bert-classifier"]["logits"][:6], abs=5e-5)
    assert ran["both"]["downloaded"] == ["model.safetensors"]


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("neither", "neither has no onnx/model.onnx or model.onnx"),
        ("damaged", "The ONNX file of damaged does not load"),
        ("odd-input", "must take only input_ids, attention_mask, token_type_ids"),
        ("odd-output", "and give logits"),
        ("worker", "unsupported architecture, GPT2LMHeadModel"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_reason_and_not_kept(ran, name, error):
    assert error in ran[name]["results"]
    assert not ran[name]["kept"]
    assert "model.safetensors" not in ran[name]["downloaded"]
