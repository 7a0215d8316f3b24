"""Write reference.json: what Transformers makes of the tiny models. Run it with training/requirements.txt."""

import json
from pathlib import Path

import tiny
import torch
import transformers


def seeded(module, prefix=""):
    """Fill in the module's weights, and return their shapes."""
    shapes = {}
    for name, parameter in module.named_parameters(prefix):
        shapes[name] = list(parameter.shape)
        parameter.copy_(torch.from_numpy(tiny.tensor(name, shapes[name])))
    return shapes


def built(config):
    kind = getattr(transformers, config["architectures"][0])
    model = kind(kind.config_class.from_dict(dict(config), attn_implementation="eager")).eval()
    return model, seeded(model)


def adapt(model):
    """As training/fit.py does: a new classifier, and a thin product beside each linear layer of the encoder."""
    model.classifier = torch.nn.Linear(model.config.hidden_size, 3)
    shapes = {f"classifier.{name}": list(value.shape) for name, value in model.classifier.named_parameters()}
    seeded(model.classifier, "adapter.classifier")
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear) and "encoder.layer." in name:
            thin = {f"{name}.weight.up": [module.out_features, 2], f"{name}.weight.down": [2, module.in_features]}
            up, down = (torch.from_numpy(tiny.tensor(f"adapter.{key}", shape)) for key, shape in thin.items())
            module.register_forward_hook(lambda _, x, y, up=up, down=down: y + x[0] @ down.T @ up.T)
            shapes |= thin
    return shapes


def encoded(case, model, first, second):
    types = [0] * (len(first) + 2) + [int(model.config.type_vocab_size > 1)] * (len(second) + 1)
    output = model(input_ids=torch.tensor([[2, *first, 2, *second, 2]]), token_type_ids=torch.tensor([types]))
    if case == "roberta-reader":
        return torch.stack([output.start_logits[0], output.end_logits[0]], dim=1)
    if case == "bert-embedder":
        return torch.nn.functional.normalize(output.last_hidden_state.mean(1))
    return model.classifier(output.last_hidden_state.mean(1)) if case == "bert-adapter" else output.logits


def decoded(model, prompt):
    """The logits of each greedy step, from the whole text and with no cache."""
    tokens, steps = list(prompt), []
    for _ in range(tiny.STEPS):
        steps.append(model(torch.tensor([tokens]), use_cache=False).logits[0, -1])
        tokens.append(int(steps[-1].argmax()))
    return torch.stack(steps)


def reference(case, config):
    model, shapes = built(config)
    adapter = adapt(model) if case.endswith("adapter") else {}
    if case in tiny.DECODERS:
        results = [decoded(model, prompt) for prompt in tiny.PROMPTS]
    else:
        results = [encoded(case, model, *pair) for pair in tiny.PAIRS]
    logits = [round(value, 6) for result in results for value in result.flatten().tolist()]
    return {"shapes": shapes, "adapter": adapter, "logits": logits}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    cases = {case: reference(case, config) for case, config in (tiny.ENCODERS | tiny.DECODERS).items()}
    lines = [f'"transformers": "{transformers.__version__}"', *(f'"{k}": {json.dumps(v)}' for k, v in cases.items())]
    Path(__file__).with_name("reference.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
