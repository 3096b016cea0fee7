"""The assertion for answers that have no human figure."""

from pytest_humanbench.evidence.comparisons import Unanchored
from pytest_humanbench.evidence.measures import Measure
from pytest_humanbench.findings.recording import record


def assert_valid(*measures: Measure) -> None:
    """Each measure has enough valid answers. That is all that is judged, and the gate follows their drift."""
    for measure in measures:
        record("class", measure, rule=Unanchored())
