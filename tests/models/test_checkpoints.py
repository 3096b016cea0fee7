"""The candidates that pipelines make: checkpoint folders, adapters and GGUF files."""

import json
from itertools import pairwise

import msgspec
import pytest

from pytest_humanbench.errors import RunFailure, UsageError
from pytest_humanbench.models.exchange import Blank, Form
from pytest_humanbench.models.local.body import Body
from pytest_humanbench.models.managed import local, vllm
from pytest_humanbench.models.registry import resolve_model
from support.fake_vllm import FakeVllm
from support.tiny_model import CHAT_TEMPLATE, save_as_gguf, save_tiny_model, tiny_tokenizer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = [{"role": "user", "content": "How many?"}]


def folder_of(path, **files):
    path.mkdir(parents=True)
    for name, content in files.items():
        (path / f"{name}.json").write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("service", ["vllm", "local"])
def test_an_adapters_folder_brings_its_model(tmp_path, service):
    adapter = folder_of(tmp_path / "a", adapter_config={"base_model_name_or_path": SMOL, "revision": "v2"})
    entry = resolve_model(f"{service}:{adapter}", {})
    assert (entry.source, entry.revision, entry.lora) == (SMOL, "v2", str(adapter))
    assert entry.family == resolve_model("smollm2-135m", {}).family


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"adapter_config": {}}, "does not say which model"),
        ({"adapter_config": {"base_model_name_or_path": "/scratch/job-7/sft"}}, "job-7/sft, which is not on this"),
        ({"adapter_config": {"base_model_name_or_path": SMOL}, "config": {}}, "both a model and an adapter"),
    ],
)
def test_an_adapter_whose_model_is_unclear_is_refused(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        resolve_model(f"vllm:{folder_of(tmp_path / 'a', **files)}", {})


def test_a_trainers_output_folder_lists_its_checkpoints(tmp_path):
    step = folder_of(tmp_path / "checkpoint-500", config={})
    with pytest.raises(UsageError, match=r"Name one of those in it: .*checkpoint-500"):
        resolve_model(f"vllm:{tmp_path}", {})
    with pytest.raises(UsageError, match="say what serves them: vllm:"):
        resolve_model(str(step), {})
    assert resolve_model(f"vllm:{step}", {}).source == str(step)


def test_both_engines_are_given_the_adapter_and_vllm_its_tokenizer(tmp_path, monkeypatch):
    fake = FakeVllm(tmp_path, monkeypatch)
    adapter = str(folder_of(tmp_path / "a", adapter_config={"base_model_name_or_path": SMOL}, tokenizer_config={}))
    entry = resolve_model(f"vllm:{adapter}", {})
    assert dict(pairwise(vllm.command(entry, str(fake.model), adapter, 1, "m")))["--tokenizer"] == adapter
    assert dict(pairwise(local.command(entry, SMOL, adapter, 1, "m")))["--adapter"] == adapter


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    pytest.importorskip("peft")
    return save_tiny_model(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def trained(base, tmp_path_factory):
    """An adapter that PEFT trained toward the answer 7, and PEFT's own probabilities of the digits."""
    import peft
    import torch
    from transformers import AutoModelForCausalLM

    tokenizer, folder = tiny_tokenizer(), tmp_path_factory.mktemp("adapter")
    prompt = tokenizer.apply_chat_template(QUESTION, add_generation_prompt=True)["input_ids"] + tokenizer.encode("### ")
    answers = torch.tensor([prompt + tokenizer.encode(str(digit)) for digit in range(10)])
    ends = tokenizer.convert_tokens_to_ids(["Ċ", "<|end|>"])

    def masses():
        rows = model(answers).logits[:, -2:].softmax(-1)
        return rows[range(10), 0, answers[:, -1]] * rows[:, 1, ends].sum(-1)

    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = peft.LoraConfig(r=4, lora_alpha=16, target_modules=["v_proj", "down_proj"])
        model = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
        optimizer = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(20):
            optimizer.zero_grad()
            (-masses()[7].log()).backward()
            optimizer.step()
    model.save_pretrained(folder)
    found = masses().detach()
    return folder, (found / found.sum()).tolist()


def digits(source, **options):
    """The local engine's probabilities of 0 to 9."""
    from pytest_humanbench.models.local.loading import load

    form = msgspec.to_builtins(Form((Blank("### ", low="0", high="9"),)))
    body = msgspec.convert({"messages": QUESTION, "form": form, "wants": "probabilities"}, Body)
    engine, _ = load(str(source), device="cpu", **options)
    try:
        shares = engine.complete(body).result().probabilities
    finally:
        engine.close()
    return [shares[f"### {digit}"] for digit in range(10)]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_the_engine_answers_as_peft_does(base, trained, dtype, tolerance):
    adapter, expected = trained
    assert expected[7] > digits(base)[7] + 0.2
    assert digits(base, adapter=str(adapter), dtype=dtype) == pytest.approx(expected, abs=tolerance)


def test_an_adapters_own_template_is_used(base, trained, tmp_path):
    adapter, expected = trained
    for file in adapter.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    tiny_tokenizer(chat_template="Be brief. " + CHAT_TEMPLATE).save_pretrained(tmp_path)
    assert digits(base, adapter=str(tmp_path)) != pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("other", [{"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"intermediate_size": 48}])
@pytest.mark.filterwarnings("ignore:Found .* adapter keys")
def test_an_adapter_for_another_model_is_refused(trained, tmp_path, other):
    with pytest.raises(RunFailure, match="does not fit"):
        digits(save_tiny_model(tmp_path, **other), adapter=str(trained[0]))


def test_an_adapter_without_weights_is_refused(base, trained, tmp_path):
    (tmp_path / "adapter_config.json").write_bytes((trained[0] / "adapter_config.json").read_bytes())
    with pytest.raises(RunFailure, match=r"has no adapter_model\.safetensors"):
        digits(base, adapter=str(tmp_path))


def test_a_gguf_file_answers_nearly_as_its_checkpoint(base, tmp_path):
    whole, quantised = digits(base), digits(save_as_gguf(base, tmp_path / "q8.gguf"))
    assert quantised == pytest.approx(whole, abs=0.02)
    assert quantised != pytest.approx(whole, abs=1e-6)
