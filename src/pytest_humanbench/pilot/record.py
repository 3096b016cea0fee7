"""What a stored run says of its model in one domain of the battery."""

from pytest_humanbench.errors import counted
from pytest_humanbench.findings.declaration import DIRECTIONS
from pytest_humanbench.results.runs import Results
from pytest_humanbench.results.tiers import HUMAN_FIGURES
from pytest_humanbench.studies.battery import packaged_studies


def track_record(results: Results, domain: str) -> list[str]:
    """Only what chance does not pass is counted. Without the domain in the run, it speaks of all that was played."""
    played = [each for each in results.judged if each.at_baseline and each.game in packaged_studies()]
    if not played:
        option = f" --humanbench-domain {domain}" if domain in _domains() else ""
        return [f"This run has no study of the battery. `humanbench run{option}` shows how far to trust the model."]
    own = [each for each in played if each.domain == domain]
    lines = []
    if not own:
        why = f"The run has no study in the domain {domain}" if domain else "The study names no domain"
        lines.append(f"{why}. It has: {', '.join(sorted({each.domain for each in played}))}.")
    findings = own or played
    studies = {each.game for each in findings}
    parts = []
    for kinds, what in ((DIRECTIONS, "effects replicate"), (HUMAN_FIGURES, "levels, distributions and sizes match")):
        if held := [each.holds for each in findings if each.counted and each.kind in kinds]:
            parts.append(f"{sum(held)} of {len(held)} {what}")
    if spurious := sum(each.is_spurious_effect for each in findings):
        parts.append(f"it shows {counted(spurious, 'effect')} that people lack")
    if tiers := [claim.tier for claim in results.claims if claim.claim in studies and claim.counts]:
        parts.append(f"{sum(tier >= 2 for tier in tiers)} of {len(tiers)} claims reach tier 2")
    likeness = results.likeness and (results.likeness.domains.get(domain) if own else results.likeness)
    if likeness and likeness.value is not None:
        parts.append(f"likeness {likeness.value:.0f}, where chance gets 0 and people 100")
    where = f"{len(studies)} {f'{domain} ' * bool(own)}{'study' if len(studies) == 1 else 'studies'}"
    return [*lines, f"{results.model} in {where} of the battery: {'; '.join(parts) or 'no finding counts'}."]


def _domains() -> set[str]:
    return {path.parent.name for path in packaged_studies().values()}
