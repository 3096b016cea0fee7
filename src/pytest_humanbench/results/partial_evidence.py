"""Some cases' evidence, without decoding the others'. A run's evidence.json can hold tens of megabytes."""

from collections.abc import Collection
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from pytest_humanbench.evidence.comparisons import Evidence
from pytest_humanbench.files import read_bytes
from pytest_humanbench.findings.records import Judged
from pytest_humanbench.formats import MAX_JSON_BYTES
from pytest_humanbench.results.runs import EVIDENCE, EVIDENCE_FILE, EvidenceHead, Run

CaseKey = tuple[str, str]  # a finding and a perturbation


class _UndecodedCase(Struct):
    id: str
    perturbation: str
    evidence: Raw


class _UndecodedEvidence(EvidenceHead):
    cases: list[_UndecodedCase]


def read_some_evidence(run: Run, wanted: Collection[CaseKey]) -> tuple[EvidenceHead, list[Judged]]:
    """All the run's cases, of which those that are not wanted have no evidence. The run keeps none of it."""
    whole, found = _read(run, wanted)
    cases = [
        Judged(run.results.model, result, found.get((result.id, result.perturbation), Evidence()))
        for result in run.results.findings
    ]
    return EvidenceHead(whole.format, whole.anchors, whole.unjudged), cases


def _read(run: Run, wanted: Collection[CaseKey]) -> tuple[EvidenceHead, dict[CaseKey, Evidence]]:
    path = run.folder / EVIDENCE
    with suppress(ValueError, RecursionError):
        stored = msgspec.json.decode(read_bytes(path, MAX_JSON_BYTES), type=_UndecodedEvidence)
        if stored.format == EVIDENCE_FILE.version:
            by_key = {(case.id, case.perturbation): case.evidence for case in stored.cases}
            return stored, {key: msgspec.json.decode(by_key[key], type=Evidence) for key in by_key if key in wanted}
    # The long way migrates an earlier format, and says what is damaged.
    whole = EVIDENCE_FILE.read_json(path)
    return whole, {key: case.evidence for case in whole.cases if (key := (case.id, case.perturbation)) in wanted}
