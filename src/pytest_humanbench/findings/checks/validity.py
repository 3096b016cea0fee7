"""Whether a measure has enough usable units to be judged."""

from typing import TypeVar

from pytest_humanbench.evidence.measures import Measure, sizes_text
from pytest_humanbench.findings.records import Check, ClassCheck

SomeCheck = TypeVar("SomeCheck", bound=Check)

FEWEST_VALID = 0.8
# Scoring cannot show a refusal; a model that puts less than this on allowed answers is not answering.
LEAST_ALLOWED_MASS = 0.1


def why_unusable(measure: Measure) -> str:
    """The reason why the measure cannot be judged; empty if it can."""
    share, mass = measure.valid_share, measure.least_allowed_mass
    if share < FEWEST_VALID - 1e-9:
        whole = "all possible" if measure.exact else f"{sum(values != [] for values in measure.units):,}"
        reason = f"only {share:.0%} of {whole} units are usable; {FEWEST_VALID:.0%} are needed"
    elif mass is not None and mass < LEAST_ALLOWED_MASS:
        reason = f"allowed answers held only {mass:.0%} of the probability; {LEAST_ALLOWED_MASS:.0%} is needed"
    else:
        return ""
    return f"{measure.label}: {reason}"


def too_few_valid(kind: type[SomeCheck], *arms: Measure) -> SomeCheck | None:
    """The check that stands in for a judgement if an arm is unusable, or else None."""
    for arm in arms:
        if message := why_unusable(arm):
            return kind(
                verdict="too_few_valid",
                key=arms[0].key,
                label=arms[0].label,
                units=arm.size,
                valid_share=arm.valid_share,
                message=message,
            )
    return None


def check_valid(measure: Measure) -> ClassCheck:
    """The verdict on answers that have no human figure."""
    return too_few_valid(ClassCheck, measure) or ClassCheck(
        verdict="valid",
        key=measure.key,
        label=measure.label,
        units=measure.size,
        valid_share=measure.valid_share,
        message=f"{measure.label}: enough answers are valid, and there is no human figure; {sizes_text(measure)}",
    )
