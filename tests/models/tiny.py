"""Tiny models of each architecture that we write, and their inputs. This needs only numpy."""

import zlib

import numpy as np

WORDS = 24  # Word n is the token n. The first three are never drawn, as they pad and separate.
_SIZES = {
    "vocab_size": WORDS,
    "hidden_size": 64,
    "intermediate_size": 96,  # not a multiple of the quantiser's block
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 40,
}
_ENCODER = {**_SIZES, "hidden_act": "gelu", "layer_norm_eps": 1e-3, "pad_token_id": 0}
_LABELS = {"id2label": {"0": "entailment", "1": "neutral", "2": "contradiction"}}
_BERT = {**_ENCODER, "model_type": "bert", "type_vocab_size": 2}
_DEBERTA = {
    **_ENCODER,
    **_LABELS,
    "model_type": "deberta-v2",
    "type_vocab_size": 0,
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 8,  # so that the long pair reaches the logarithmic buckets
    "max_relative_positions": -1,
    "pooler_hidden_act": "gelu",
    "pooler_hidden_size": 64,
}
_ROBERTA = {**_ENCODER, "model_type": "roberta", "type_vocab_size": 1, "pad_token_id": 1}
_LLAMA = {**_SIZES, "model_type": "llama", "hidden_act": "silu", "rms_norm_eps": 1e-3, "rope_theta": 500.0}


def _model(architecture, config, **more):
    return {**config, "architectures": [architecture], **more}


ENCODERS = {
    "bert-classifier": _model("BertForSequenceClassification", _BERT, **_LABELS),
    "bert-embedder": _model("BertModel", _BERT),
    "bert-adapter": _model("BertModel", _BERT),
    "roberta-reader": _model("RobertaForQuestionAnswering", _ROBERTA),
    "deberta-classifier": _model("DebertaV2ForSequenceClassification", _DEBERTA),
    "deberta-adapter": _model("DebertaV2ForSequenceClassification", _DEBERTA),
}
DECODERS = {
    "llama-tied": _model("LlamaForCausalLM", _LLAMA, tie_word_embeddings=True),
    "llama-grouped": _model("LlamaForCausalLM", _LLAMA, tie_word_embeddings=False, num_key_value_heads=2),
}


def _chance(name):
    return np.random.RandomState(zlib.crc32(name.encode()))  # the one generator whose stream numpy never changes


def tensor(name, shape):
    """Large enough that attention is uneven, and that every bias and scale shows in the logits."""
    noise = _chance(name).standard_normal(shape).astype(np.float32)
    if len(shape) == 2:
        return noise * (0.5 if "embeddings" in name else shape[1] ** -0.5)
    return 0.2 * noise + ("norm" in name.lower() and name.endswith("weight"))


def _tokens(name, count):
    return _chance(name).randint(3, WORDS, count).tolist()


# The two short pairs share a padded batch.
PAIRS = [(_tokens(f"a{n}", a), _tokens(f"b{n}", b)) for n, (a, b) in enumerate([(2, 2), (3, 4), (20, 14)])]
# The second prompt starts as the first does, so it resumes from the first's cache.
PROMPTS = [_tokens("first", 11), _tokens("first", 11)[:7] + _tokens("second", 3)]
STEPS = 5
