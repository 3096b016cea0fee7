"""What differs between the services that can run a model: one row of `SERVICES` for each.

No other code asks for a service by name. A row's defaults are those of a hosted OpenAI-compatible service, so a
new one needs only a name, a title, a URL and a key variable.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from pytest_humanbench.models.exchange import AnswerMode

SERVER_KEY_VARIABLE = "HUMANBENCH_API_KEY"
THINKING_TOKENS = 8192  # added to a reply's limit, since thinking counts against it
ALL_SAMPLERS = ("temperature", "top_p", "top_k", "min_p")

# From a model's id, and whether it is to think, to the body fields that say so.
ThinkingSwitch: TypeAlias = Callable[[str, bool], dict[str, Any]]

# The routes that give probabilities: the chat route with a `form`, or those of the program that a card names as owner.
Dialect: TypeAlias = Literal["form", "vllm", "llamacpp"]
_EVERY_MODE: tuple[AnswerMode, ...] = ("marker", "json", "scored", "exact")

_OPENAI_REASONERS = re.compile(r"^(ft:)?(o\d|gpt-([5-9]|\d\d\b)(?!.*chat))")

# A server takes what a request leaves out from the model's own configuration.
_NO_PENALTIES = {"presence_penalty": 0.0, "frequency_penalty": 0.0}
# Llama 3.2's template prints today's date unless it is given one. This is the date that Llama 3.1's and 3.3's print.
_FIXED_DATE = {"chat_template_kwargs": {"date_string": "26 Jul 2024"}}


def _no_switch(model: str, on: bool) -> dict[str, Any]:
    return {}


def _effort_switch(model: str, on: bool) -> dict[str, Any]:
    return {"reasoning_effort": "medium" if on else "none"}


def _template_switch(model: str, on: bool) -> dict[str, Any]:
    return {"chat_template_kwargs": {"enable_thinking": on}}


def _openrouter_switch(model: str, on: bool) -> dict[str, Any]:
    return {"reasoning": {"enabled": on}}


def _anthropic_switch(model: str, on: bool) -> dict[str, Any]:
    return {"thinking": {"type": "enabled", "budget_tokens": THINKING_TOKENS // 2}} if on else {}


def _adaptive_switch(model: str, on: bool) -> dict[str, Any]:
    return {"thinking": {"type": "adaptive"}} if on else {}


def _openai_switch(model: str, on: bool) -> dict[str, Any]:
    if on:
        return {"reasoning_effort": "medium"}
    if not _OPENAI_REASONERS.search(model):
        return {}
    # The older reasoning models cannot stop thinking; this is their least.
    if model.startswith("o"):
        return {"reasoning_effort": "low"}
    if re.match(r"gpt-5(-|$)", model):
        return {"reasoning_effort": "minimal"}
    return {"reasoning_effort": "none"}


@dataclass(frozen=True, kw_only=True)
class Reasoners:
    """A service's models that think unasked."""

    ids: re.Pattern[str]
    obey_switch: bool = True  # False: they may think even when told not to
    take_samplers: bool = True


@dataclass(frozen=True, kw_only=True)
class Service:
    """One service's quirks."""

    name: str  # an entry's `service`, and the prefix in NAME:ID
    title: str  # as it opens a sentence
    # A managed server is started by the run, a running one by the user. A classical player has no server.
    kind: Literal["hosted", "running", "managed", "classical"] = "hosted"

    # Reaching it.
    url: str | None = None  # None: the user gives one, or the run starts the server
    url_variable: str | None = None  # overrides `url`
    default_port: int | None = None  # if set, `url_variable` may hold a bare HOST or HOST:PORT
    key_variable: str = SERVER_KEY_VARIABLE
    headers: Mapping[str, str] = field(default_factory=dict)
    takes_openai_account: bool = False  # the organisation, project and headers that the SDK reads from the environment
    launcher: str | None = None  # of a managed server: the module that is its `managed.launchers.Launcher`

    # Its bodies.
    answers: tuple[AnswerMode, ...] = ("marker", "json")  # the first is the default
    dialect: Dialect | None = None  # None: as its model cards say
    samplers: tuple[str, ...] = ("temperature", "top_p")
    sent_only_when_set: tuple[str, ...] = ()  # other samplers that nobody set are sent as neutral
    highest_temperature: float | None = 2
    lowest_temperature: float = 0  # it raises one between 0 and this
    limit_field: str = "max_tokens"
    takes_seed: bool = True
    body_fields: Mapping[str, Any] = field(default_factory=dict)  # in every request
    sampler_owner: str = "{service}"  # who "does not take top_k"; may hold {service} and {model}

    # Thinking.
    thinking_switch: ThinkingSwitch = _effort_switch
    other_thinking_switches: tuple[ThinkingSwitch, ...] = ()  # tried in turn where that one is rejected
    takes_samplers_when_thinking: bool = True
    reasoners: Reasoners | None = None

    # Its pace. Stall factors multiply the least time that a request is given.
    concurrency: int = 16  # for each URL
    units_per_request: int = 2  # units in play for each request in flight: a spare keeps the next request ready
    stall_factor: float | None = 3  # high where cutting a request off wastes money; None: it cannot stall
    first_stall_factor: float = 3  # while nothing is known of its speed
    may_run_on_a_cpu: bool = False  # so a large run is pointed to the quick profile

    # Its preflight.
    needs_preflight: bool = True
    renames_models: bool = False  # it may list a built-in model under its short name, or one like it
    owned_by: str | None = None  # what its model cards are taken to say, where they name no known server
    fetch_command: str | None = None  # gets a {model} that it lacks

    def thinks(self, model: str, thinking: bool | None) -> bool:
        """Whether the model is known to think, given its entry's `thinking`."""
        if thinking:
            return True
        if self.reasoners is None or not self.reasoners.ids.search(model):
            return False
        return thinking is None or not self.reasoners.obey_switch

    def thinking_switches(self, thinking: bool | None) -> tuple[ThinkingSwitch, ...]:
        """The ways to ask for an entry's `thinking`. A model that takes no switch may not think to begin with."""
        if thinking is None:
            return (_no_switch,)
        switches = (self.thinking_switch, *self.other_thinking_switches)
        return switches if thinking else (*switches, _no_switch)

    def samplers_of(self, model: str, thinking: bool | None) -> tuple[str, ...]:
        """The samplers that the model takes, given its entry's `thinking`."""
        if thinking and not self.takes_samplers_when_thinking:
            return ()
        if self.reasoners and not self.reasoners.take_samplers and self.reasoners.ids.search(model):
            return ()
        return self.samplers


# What a model becomes when it is given a URL and names no service, or one that the run would have started.
ANY_SERVER = "server"

_ROWS = (
    Service(
        name="vllm",
        title="vLLM",
        kind="managed",
        launcher="pytest_humanbench.models.managed.vllm",
        answers=_EVERY_MODE,
        dialect="vllm",
        samplers=ALL_SAMPLERS,
        lowest_temperature=0.01,
        body_fields={"repetition_penalty": 1.0, **_NO_PENALTIES, **_FIXED_DATE},
        thinking_switch=_template_switch,
        concurrency=256,
    ),
    Service(
        name="local",
        title="The local engine",
        kind="managed",
        launcher="pytest_humanbench.models.managed.local",
        answers=("scored", "marker", "json", "exact"),
        dialect="form",
        samplers=ALL_SAMPLERS,
        highest_temperature=None,
        thinking_switch=_template_switch,
        concurrency=8,
        units_per_request=1,  # its cache holds too few conversations for spares
        stall_factor=None,  # it has no network to stall on
        may_run_on_a_cpu=True,
        needs_preflight=False,  # it takes what we send
    ),
    Service(
        name=ANY_SERVER,
        title="An OpenAI-compatible server",
        kind="running",
        answers=_EVERY_MODE,
        samplers=ALL_SAMPLERS,
        body_fields={"repetition_penalty": 1.0, **_NO_PENALTIES, **_FIXED_DATE},
        sampler_owner="an OpenAI-compatible server",
        thinking_switch=_template_switch,
        other_thinking_switches=(_effort_switch,),
        concurrency=64,
        stall_factor=1,
        renames_models=True,
    ),
    Service(
        name="llama-server",
        title="llama-server",
        kind="running",
        answers=_EVERY_MODE,
        dialect="llamacpp",
        samplers=ALL_SAMPLERS,
        highest_temperature=None,
        body_fields={"repeat_penalty": 1.0, **_NO_PENALTIES, **_FIXED_DATE},
        thinking_switch=_template_switch,
        concurrency=8,
        stall_factor=1,
    ),
    Service(
        name="ollama",
        title="Ollama",
        kind="running",
        url="http://127.0.0.1:11434/v1",
        url_variable="OLLAMA_HOST",
        default_port=11434,
        key_variable="OLLAMA_API_KEY",
        highest_temperature=None,
        body_fields=_NO_PENALTIES,
        concurrency=4,
        stall_factor=1,
        first_stall_factor=30,  # it loads a model on its first request
        owned_by="library",
        fetch_command="ollama pull {model}",
    ),
    Service(
        name="openai",
        title="OpenAI",
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        key_variable="OPENAI_API_KEY",
        takes_openai_account=True,
        limit_field="max_completion_tokens",
        sampler_owner="{model}",
        thinking_switch=_openai_switch,
        reasoners=Reasoners(ids=_OPENAI_REASONERS, obey_switch=False, take_samplers=False),
    ),
    Service(
        name="openrouter",
        title="OpenRouter",
        url="https://openrouter.ai/api/v1",
        key_variable="OPENROUTER_API_KEY",
        headers={"X-OpenRouter-Cache": "false"},  # a cached reply would give every unit the same answer
        samplers=ALL_SAMPLERS,
        sent_only_when_set=("top_k", "min_p"),  # they rule out every provider that lacks them
        body_fields={
            "provider": {"require_parameters": True, "allow_fallbacks": False},
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
        thinking_switch=_openrouter_switch,
    ),
    Service(
        name="anthropic",
        title="Anthropic's compatible endpoint",
        url="https://api.anthropic.com/v1",
        key_variable="ANTHROPIC_API_KEY",
        answers=("marker",),
        samplers=("temperature",),  # newer models reject top_p beside a temperature
        highest_temperature=1,
        takes_seed=False,
        thinking_switch=_anthropic_switch,
        other_thinking_switches=(_adaptive_switch,),  # newer models take only this
        takes_samplers_when_thinking=False,
    ),
    Service(
        name="gemini",
        title="Gemini's compatible endpoint",
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable="GEMINI_API_KEY",
        takes_seed=False,
        reasoners=Reasoners(ids=re.compile(r"gemini-(2\.5|[3-9])")),
    ),
    Service(
        name="classical",
        title="A rule-based player",
        kind="classical",
        answers=_EVERY_MODE,
        samplers=(),
    ),
)

SERVICES = {service.name: service for service in _ROWS}
