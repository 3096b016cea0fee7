"""How a run's answers came about, as far as that can explain a change between two runs."""

from collections.abc import Iterator, Mapping

from pytest_humanbench.gate.report import Difference
from pytest_humanbench.models.services import SERVICES
from pytest_humanbench.results.runs import Results

_OF_ENTRY = ("quantization", "lora", "thinking")
_TEMPLATE, _TEMPLATE_WORDS, _PROGRAM = "chat template", "chat template's words", "program"
_NONE = "none"


def setup_of(results: Results) -> dict[str, str]:
    """Each fact that is known, as text. None holds an address or a flag, since a baseline is committed."""
    server, entry = results.server, results.entry
    program = server.get("engine") or server.get("program") or entry.get("service")
    version = server.get("server_version") or server.get("version") or server.get("transformers")
    template = server.get("template") or {}
    # What a service is always sent only makes it neutral, and would read as a change of sampling between engines.
    always = service.body_fields if (service := SERVICES.get(entry.get("service", ""))) else {}
    facts = {
        "weights": results.weights,
        _TEMPLATE: template.get("whole"),
        _TEMPLATE_WORDS: template.get("words"),
        _PROGRAM: program,
        "engine": " ".join(str(each) for each in (program, version) if each),
        "dtype": server.get("dtype") or entry.get("dtype"),
        "adaptations": "; ".join(server.get("adaptations", ())) or _NONE,
        **{name: _last_part(entry.get(name, _NONE)) for name in _OF_ENTRY},
        **{f"sampling {name}": value for name, value in results.sampling.items() if value != always.get(name)},
    }
    return {name: str(value) for name, value in facts.items() if value not in (None, "")}


def differences(baseline: Mapping[str, str], candidate: Mapping[str, str]) -> Iterator[Difference]:
    """Each fact that either run knows, whether it differs or not, so that what is the same can be ruled out."""
    # Two programs spell a template's special tokens differently.
    is_one_program = baseline.get(_PROGRAM) == candidate.get(_PROGRAM)
    template = _TEMPLATE if is_one_program else _TEMPLATE_WORDS
    yield Difference("weights", baseline.get("weights"), candidate.get("weights"))
    yield Difference(template, baseline.get(template), candidate.get(template))
    yield Difference("sampling", *_samplings(baseline, candidate))
    yield Difference("engine", baseline.get("engine"), candidate.get("engine"))
    for name in ("dtype", "adaptations", *_OF_ENTRY):
        if (found := Difference(name, baseline.get(name), candidate.get(name))).differs:
            yield found


def _samplings(*setups: Mapping[str, str]) -> list[str | None]:
    """Only the settings that differ, if any do."""
    own = [
        {name.removeprefix("sampling "): each[name] for name in each if name.startswith("sampling ")} for each in setups
    ]
    names = sorted(own[0].keys() | own[1].keys())
    shown = [name for name in names if own[0].get(name) != own[1].get(name)] or names
    return [", ".join(f"{name} {each.get(name, 'unset')}" for name in shown) if each else None for each in own]


def _last_part(value: object) -> str:
    """A folder's name without the folders above it."""
    return str(value).rstrip("/").rpartition("/")[2]
