"""reference/files.md and reference/models.md, from the structs and the table of services."""

import inspect
import re
import runpy
from pathlib import Path

import msgspec.inspect

from pytest_humanbench.evidence.blocks import Block
from pytest_humanbench.evidence.comparisons import Comparison, Evidence, ShownPaths
from pytest_humanbench.evidence.fingerprints import Fingerprint
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.records import Exclusion, FindingResult
from pytest_humanbench.games.records import Decision, Unit
from pytest_humanbench.gate import report as gate
from pytest_humanbench.gate.baseline import Baseline, BaselineCase
from pytest_humanbench.gate.held import HeldMeasure
from pytest_humanbench.lab.store import Call
from pytest_humanbench.models.entry import ModelEntry, Prices
from pytest_humanbench.models.exchange import Reply, Sampling
from pytest_humanbench.models.services import SERVICES
from pytest_humanbench.people.anchors import Anchor
from pytest_humanbench.reports.site import exports
from pytest_humanbench.reports.site.headline import GateOutcome
from pytest_humanbench.reports.site.releases import ReleaseRecord
from pytest_humanbench.results.gaps import GapChange, Improvement
from pytest_humanbench.results.improvements import Improvements
from pytest_humanbench.results.likeness import DomainLikeness, Likeness, MeanDistance
from pytest_humanbench.results.runs import Answerer, CaseEvidence, CellRecord, Results, RunEvidence
from pytest_humanbench.results.tiers import Claim, LevelSummary, Unjudged
from pytest_humanbench.stats.likeness import StudyTerms
from pytest_humanbench.tuning import ablation, records, search, traces

field_comments = runpy.run_path(str(Path(__file__).parents[1] / "field_comments.py"))["field_comments"]

GENERATED = "Generated from the code by `python docs/make_reference.py`."
# Each file's own struct comes first, and then those inside it.
FILES = {
    "results.json": [
        *(Results, Likeness, DomainLikeness, MeanDistance, StudyTerms, Claim, LevelSummary),
        *(FindingResult, Exclusion, CellRecord, Answerer),
    ],
    "evidence.json": [RunEvidence, Unjudged, CaseEvidence, Evidence, Comparison, ShownPaths, Measure, Block],
    "gate.json": [
        *(gate.GateReport, gate.GateStudy, gate.GateRow, gate.GatePart, gate.BatteryMean, gate.GateCase),
        *(gate.GateCause, gate.Example, gate.WaiverUse, gate.Difference),
    ],
    "A baseline": [Baseline, Fingerprint, BaselineCase, HeldMeasure],
    "A release's record": [ReleaseRecord, GateOutcome],
    "Transcripts": [Call, Reply],
    "Units": [Unit, Decision],
    "tuning.json": [records.Tuning, records.TemperatureRow, search.Point, search.RunScore, GapChange, Improvement],
    "reasoning.json": [Improvements],
    "ablation.json": [ablation.Ablation, ablation.AblatedGame, ablation.Stage],
    "traces.json": [traces.TraceAnalysis, traces.AnalysedGame, traces.Correlation, traces.Participant],
}
WITH_A_TABLE = {struct for structs in FILES.values() for struct in structs[1:]}
# What these mean in any struct that has no comment on them.
COMMON = {
    "format": "the version of the file's format",
    "model": "the model's name",
    "game": "the study's id",
    "study": "the study's id",
    "domain": "the study's domain",
    "condition": "the condition's name",
    "perturbation": "the perturbation's name, or `baseline`",
    "cell": "the cell's id",
    "measure": "the measure's label",
    "profile": "the run's profile",
    "answers": "the answer mode",
    "seed": "the run's seed",
    "unit": "the unit's number",
    "seat": "the seat's number",
    "round": "the round, in a game that has them",
    "question": "the question's name",
    "units": "how many units",
    "valid_share": "the share of units that are usable",
    "allowed_mass": "the probability that allowed answers held",
    "answered_by": "the providers and models that responses named",
    "calls": "how many calls the model was sent",
    "prompt_tokens": "tokens read",
    "completion_tokens": "tokens written, thinking included",
    "computed_tokens": "the prompt tokens that the server computed; None unless every response said. With exact "
    "answers on vLLM, which counts only a request's last prompt, it is an estimate and can be several times too high",
    "cached_tokens": "the prompt tokens that came from its prefix cache",
    "cost": "by the entry's prices; None without them",
}
PLAIN_TYPES = {"Int": "integer", "Float": "number", "Bool": "boolean", "Str": "text", "Bytes": "base64", "None": "null"}


def meaning(struct, name):
    if text := field_comments(struct)[name] or COMMON.get(name):
        uncapitalised = re.sub(r"^(?!None)[A-Z](?![A-Z])", lambda first: first[0].lower(), text)
        return uncapitalised.removesuffix(".") if text.endswith(".") else text
    raise LookupError(f"Describe {struct.__name__}.{name} in a comment beside it.")


def type_text(info):
    match info:
        case msgspec.inspect.StructType(cls=struct) if struct in WITH_A_TABLE:
            return f"[{struct.__name__}](#{struct.__name__.lower()})"
        case msgspec.inspect.StructType(cls=struct) if struct is Anchor:
            return "[anchor](anchor-file.md#anchorsname)"
        case msgspec.inspect.UnionType(types=members):
            return " or ".join(dict.fromkeys(map(type_text, members)))
        case msgspec.inspect.LiteralType(values=values):
            return ", ".join(f"`{value}`" for value in values)
        case msgspec.inspect.CollectionType(item_type=msgspec.inspect.UnionType() as item) if " or " in type_text(item):
            return f"list of ({type_text(item)})"
        case msgspec.inspect.CollectionType(item_type=item):
            return f"list of {type_text(item)}"
        case msgspec.inspect.TupleType():
            return "pair"
        case msgspec.inspect.DictType(value_type=value) if not isinstance(value, msgspec.inspect.AnyType):
            return f"map of {type_text(value)}"
    return PLAIN_TYPES.get(type(info).__name__.removesuffix("Type"), "object")


def table(headers, rows):
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in (headers, *rows))
    return "\n".join([head, "|---" * len(headers) + "|", *body])


def fields_of(struct):
    return msgspec.inspect.type_info(struct).fields


def stored(struct):
    rows = ((f"`{each.encode_name}`", type_text(each.type), meaning(struct, each.name)) for each in fields_of(struct))
    parts = (inspect.cleandoc(struct.__doc__ or ""), table(("Field", "Type", "Meaning"), rows))
    return [re.sub(r"\bNone\b", "null", part) for part in parts if part]


def rules():
    """A row for each, since their fields serve one check alone."""
    (union,) = (each.type for each in fields_of(Comparison) if each.name == "rule")
    kinds = [each for each in union.types if isinstance(each, msgspec.inspect.StructType)]
    rows = (
        (f"`{each.tag}`", ", ".join(f"`{own.encode_name}`" for own in each.fields), inspect.getdoc(each.cls))
        for each in kinds
    )
    yield f"A rule is an object whose `{kinds[0].tag_field}` is one of these."
    yield table(("Rule", "Fields", "Meaning"), rows).replace("None:", "Null:")


def files_page():
    yield "# Reference: stored files"
    yield f"{GENERATED} [File formats](../formats.md) says where each file lies. A default may be left out."
    for name, (own, *inner) in FILES.items():
        yield from (f"## {name}", *stored(own))
        for struct in inner:
            yield from (f"### {struct.__name__}", *stored(struct))
            if struct is Comparison:
                yield from rules()
    yield "## leaderboard.json"
    yield from map(inspect.getdoc, (exports.leaderboard_json, exports._group, exports._entry, exports._recorded))


def entry_row(field):
    keys = {"sampling": Sampling, "prices": Prices}.get(field.name)
    kind = ", ".join(f"`{name}`" for name in keys.__struct_fields__) if keys else type_text(field.type)
    kind = f"table of {kind}" if keys else kind.removesuffix(" or null").replace("object", "table")
    return f"`{field.name}`", kind, meaning(ModelEntry, field.name)


def address(service):
    if service.kind == "managed":
        return "started by the run"
    url = f"`{service.url}`" if service.url else "`--humanbench-url`"
    return url + (f", or `{service.url_variable}`" if service.url_variable else "")


def service_row(service):
    return (
        f"`{service.name}`",
        address(service),
        "" if service.kind == "managed" else f"`{service.key_variable}`",
        ", ".join(service.answers),
        ", ".join(service.samplers),
        service.highest_temperature or "any",
        "yes" if service.takes_seed else "no",
        service.concurrency,
    )


def models_page():
    served = [each for each in SERVICES.values() if each.kind != "classical"]
    yield from ("# Reference: model entries and services", GENERATED, "## An entry's keys")
    yield table(("Key", "Type", "Meaning"), map(entry_row, fields_of(ModelEntry)))
    yield "## Services"
    yield table(
        ("Service", "Address", "Key in", "Answers", "Samplers", "Highest temperature", "Seed", "Requests in flight"),
        map(service_row, served),
    )
    yield "These are sent in every request, so that a model's or a provider's own defaults cannot change the answers."
    sent = (
        (f"`{each.name}`", f"`{msgspec.json.encode(each.body_fields).decode()}`") for each in served if each.body_fields
    )
    yield table(("Service", "Fields"), sent)


def pages():
    made = {"reference/files.md": files_page(), "reference/models.md": models_page()}
    return {name: "\n\n".join(parts) + "\n" for name, parts in made.items()}
