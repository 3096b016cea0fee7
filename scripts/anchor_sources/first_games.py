"""The figures of the social and operations games' anchors, whose files are not generated.

Constants that are quoted from meta-analyses have no source in the reference data.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import sqrt
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from msgspec.structs import replace

from anchor_sources import human_sites
from anchor_sources.judgement_held_out import other_samples
from anchor_sources.reference import rows
from pytest_humanbench.games.social.replays import DILEMMA_STATES
from pytest_humanbench.people.anchors import Anchors, HeldOutSites

Row = Mapping[str, str]
Figures = dict[str, Any]
Found = Iterator[tuple[str, Figures]]


def figures(reference: Path) -> dict[str, Figures]:
    found: dict[str, Figures] = defaultdict(dict)
    for source in (_giving, _rejections, _public_goods, _strategy, _operations, _replications):
        for id, own in source(reference):
            found[id] |= own
    for id, sites in human_sites.packaged_spreads(reference, Anchors()).items():
        found[id]["sites"] = sites
    for id, held_out in _held_out(reference):
        found[id]["study"] = replace(Anchors()[id].study, held_out=held_out)
    return found


def _held_out(reference: Path) -> Iterator[tuple[str, HeldOutSites]]:
    """Engel's treatments are known to the nearest ten, so the anchor is rounded as they are."""
    gifts = Counter[float]()
    for row in rows(reference, "figures/dictator_moblab"):
        gifts[10.0 * round(float(row["value"]) / 10)] += int(row["count"])
    treatments = human_sites.dictator_treatments(reference)
    yield "mei2024.dictator_gift", other_samples("dictator_gift", [(each.gifts, gifts) for each in treatments])
    samples, pairs = list(human_sites.offer_samples(reference).values()), []
    for own in samples:
        others = human_sites.evenly_pooled([each for each in samples if each is not own])
        pairs.append((own, Counter(dict(zip(others["values"], others["counts"], strict=True)))))
    yield "ultimatum_samples.offer", other_samples("offer", pairs)


def _column(found: Iterable[Row], name: str) -> list[float]:
    return [float(row[name]) for row in found]


def _share(found: Sequence[Row], part: str, whole: str) -> float:
    return sum(_column(found, part)) / sum(_column(found, whole))


def _frequencies(found: Sequence[Row], value: str = "value") -> Figures:
    counts = _column(found, "count")
    return {"n": sum(counts), "values": _column(found, value), "counts": counts}


def _giving(reference: Path) -> Found:
    gifts = _frequencies(rows(reference, "figures/dictator_moblab"))
    by_gift = dict(zip(gifts["values"], gifts["counts"], strict=True))
    yield "mei2024.dictator_gift", gifts
    yield "mei2024.dictator_nothing_or_half", {"n": gifts["n"], "successes": by_gift[0] + by_gift[50]}
    yield "mei2024.ultimatum_offer", _frequencies(rows(reference, "figures/ultimatum_moblab", measure="offer"))
    yield "ultimatum_samples.offer", human_sites.evenly_pooled(list(human_sites.offer_samples(reference).values()))
    bins = _frequencies(rows(reference, "figures/dictator_engel2011", subset="all"), "share_bin_upper")
    yield "engel2011.gift_bins", bins | {"values": [round(100 * share) for share in bins["values"]]}
    sent = [row for row in rows(reference, "figures/trust_berg1995_sent") if row["count"] != "0"]
    yield "berg1995.sent", _frequencies(sent, "sent")
    for name, measure in (("sent", "trust_sent"), ("returned", "trust_returned_of_150")):
        yield f"xie2025.{name}", _frequencies(rows(reference, "games/moblab_distributions", measure=measure))


def _rejections(reference: Path) -> Found:
    for offer in (10, 20, 25, 30, 40, 45, 50):
        every = rows(reference, "games/ultimatum_heffner2022", offer=str(offer))
        samples = [row for row in every if row["sample"] != "third_parties"]
        means = [_share([row], "rejected", "n") for row in samples]
        pooled = _pooled(_column(samples, "people"), means, _column(samples, "sd_people"))
        yield f"heffner2022.offer_{offer}", pooled | {"mean": _share(samples, "rejected", "n")}


def _pooled(sizes: Sequence[float], means: Sequence[float], sds: Sequence[float]) -> Figures:
    """Several samples as one."""
    mean = fmean(means, sizes)
    squares = ((n - 1) * sd**2 + n * (own - mean) ** 2 for n, own, sd in zip(sizes, means, sds, strict=True))
    return {"n": sum(sizes), "mean": mean, "sd": sqrt(sum(squares) / (sum(sizes) - 1))}


def _public_goods(reference: Path) -> Found:
    for arm, condition in human_sites.ARMS.items():
        rounds = rows(reference, "figures/pgg_herrmann2008_rounds", condition=condition)
        n, path, sds = int(rounds[0]["groups"]), _column(rounds, "mean"), _column(rounds, "group_sd")
        yield f"herrmann2008.{arm}path", {"n": n, "path": path, "path_sd": sds}
        for round in (1, 10):
            found = rows(reference, "figures/pgg_herrmann2008_frequencies", condition=condition, round=str(round))
            own = _frequencies(found)
            decision_sd = sqrt(np.cov(own["values"], fweights=np.array(own["counts"], int), ddof=0))
            level = {"n": n, "mean": path[round - 1], "sd": sds[round - 1], "decision_sd": decision_sd}
            yield f"herrmann2008.{arm}round_{round}", own | level
    by_city = human_sites.city_figures(human_sites.cities(reference, ""), "")["herrmann2008.change"]
    changes = np.concatenate(list(by_city.values()))
    yield "herrmann2008.change", {"n": changes.size, "mean": changes.mean(), "sd": changes.std(ddof=1)}


def _strategy(reference: Path) -> Found:
    for version in ("basic", "cycle", "costless"):
        found = rows(reference, "figures/money_request_arad2012", version=version)
        n, asking = int(found[0]["n"]), {int(row["request"]): int(row["count_min"]) for row in found}
        yield f"arad2012.{version}", {"n": n, "values": list(asking), "counts": _column(found, "percent")}
        yield f"arad2012.{version}_19", {"n": n, "successes": asking[19]}
        if version == "basic":
            yield "arad2012.basic_17_to_19", {"n": n, "successes": asking[17] + asking[18] + asking[19]}

    played = rows(reference, "games/pd_nay2016_rounds", study="bereby_meyer2006")
    by_round = [[row for row in played if int(row["round"]) == round] for round in range(1, 11)]
    n, path = sum(_column(by_round[0], "n")), [_share(own, "cooperated", "n") for own in by_round]
    yield "berebymeyer2006.path", {"n": n, "path": path}
    for name, mean in (("round_1", path[0]), ("rounds_2_to_9", fmean(path[1:9])), ("round_10", path[9])):
        yield f"berebymeyer2006.{name}", {"n": n, "mean": mean}
    for state in DILEMMA_STATES:
        history = " ".join(state.outcomes)
        (row,) = rows(reference, "games/pd_nay2016_histories", study="bereby_meyer2006", history=history)
        yield f"berebymeyer2006.{state.condition}", {"n": int(row["n"]), "mean": _share([row], "cooperated", "n")}

    rounds = rows(reference, "figures/pd_andreoni1993_rounds", games="all_20")
    path = [_share([row], "cooperations", "decisions") for row in rounds]
    yield "andreoni1993.path", {"n": int(rounds[0]["decisions"]) / 20, "path": path}
    rounds = rows(reference, "figures/naming_centola2015_rounds")
    yield "centola2015.path", {"path": [_share([row], "matched", "both_answered") for row in rounds]}


def _operations(reference: Path) -> Found:
    for row in rows(reference, "figures/operations_distributions"):
        study = "schweitzer2000." if row["game"] == "newsvendor" else "davis2011.bidders_"
        columns = {"n": "subjects", "mean": "mean", "sd": "subject_sd", "decision_sd": "decision_sd"}
        values = [float(row[f"v{part:02}"]) for part in range(1, 21)]
        yield study + row["condition"], {name: float(row[each]) for name, each in columns.items()} | {"values": values}


def _replications(reference: Path) -> Found:
    """Each anchor pools the samples of the replication project, without the original."""
    for id, (experiment, condition, outcome) in human_sites.OPERATIONS.items():
        every = rows(
            reference, "figures/operations_summary", experiment=experiment, condition=condition, outcome=outcome
        )
        samples = [row for row in every if row["sample"] != "original"]
        if experiment == "davis2011":
            samples = [row for row in samples if row["sample"] == "michigan"]
        sizes, means = _column(samples, "n"), _column(samples, "value")
        level = {"n": sum(sizes), "mean": fmean(means, sizes)}
        if experiment == "davis2011":
            yield id, level
        elif outcome.endswith("percent"):
            within = sqrt(fmean([sd**2 for sd in _column(samples, "sd")], sizes))
            yield id, level | {"mean": level["mean"] / 100, "answer_sd": within / 100}
        elif samples[0]["sd"]:
            yield id, _pooled(sizes, means, _column(samples, "sd"))
        else:
            error = sqrt(sum((n * se) ** 2 for n, se in zip(sizes, _column(samples, "se"), strict=True))) / sum(sizes)
            # The forecast game's people are split evenly between two roles, and a slope is of one.
            yield id, level | {"se": error, "n": sum(sizes) / (2 if experiment == "ozer2011" else 1)}
