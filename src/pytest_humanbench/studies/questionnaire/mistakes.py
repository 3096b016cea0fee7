"""Mistakes that show only in a study as a whole. Each would otherwise be paid for, and might pass for a result."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from random import Random

from pytest_humanbench.errors import UsageError, suggestion
from pytest_humanbench.games.answers import Choice
from pytest_humanbench.games.wording import worded
from pytest_humanbench.studies.questionnaire.design import Condition, Levels
from pytest_humanbench.studies.questionnaire.item_tables import described
from pytest_humanbench.studies.questionnaire.items import Options
from pytest_humanbench.studies.questionnaire.materials import Materials, Occasion
from pytest_humanbench.studies.questionnaire.names import check_size
from pytest_humanbench.studies.questionnaire.pages import page
from pytest_humanbench.studies.questionnaire.rows import Rows
from pytest_humanbench.studies.questionnaire.swaps import restated_point
from pytest_humanbench.studies.questionnaire.texts import Words
from pytest_humanbench.studies.questionnaire.trials import DrawnTrials, ListedTrials, Problem
from pytest_humanbench.tables.names import column_key

MAX_QUESTIONS = 500


def check_materials(materials: Materials) -> None:
    for condition in materials.design.conditions.values():
        per_round = sum(not item.once for item in materials.items_of(condition).values())
        check_size(
            per_round * materials.rounds, MAX_QUESTIONS, "questions for one participant", "Ask fewer trials each"
        )
    _check_distinct_names(materials)
    _check_placeholders(materials)
    _check_tables_used(materials)
    _check_paraphrases(materials)
    _check_manipulations(materials)
    _check_scales(materials)


def _tables(materials: Materials) -> list[Rows]:
    trials = materials.trials
    return [
        rows for rows in (trials.rows if isinstance(trials, ListedTrials) else None, materials.participants) if rows
    ]


def _check_distinct_names(materials: Materials) -> None:
    """A name fills one placeholder, and heads one column of decisions.csv."""
    named = [(name, "a factor") for name in materials.design.factors]
    named += [(name, f"a column of {rows.path}") for rows in _tables(materials) for name in rows.header]
    if isinstance(materials.trials, DrawnTrials):
        named += [(name, "a drawn attribute") for name in materials.trials.values]
        named += [(name, "a profile") for name in materials.trials.profiles]
    seen: dict[str, str] = {}
    for name, what in named:
        if column_key(name) in seen:
            raise UsageError(f"{name!r} is both {seen[column_key(name)]} and {what}. Rename one.")
        seen[column_key(name)] = what


def _placeholders(texts: Iterable[Words]) -> Iterator[tuple[Words, str]]:
    return ((words, name) for words in texts for phrasing in words.phrasings for name in phrasing.placeholders)


def _texts(materials: Materials, once: bool) -> Iterator[Words]:
    """Those that are read once, or those of the rounds."""
    if once:
        yield from filter(None, (materials.system, materials.persona, materials.intro))
    else:
        yield from (materials.text, *(condition.text for condition in materials.design.conditions.values()))
    for forms in materials.items.forms.values():
        yield from (words for item in forms if bool(item.once) == once for words in item.texts)


def _level_texts(materials: Materials) -> Iterator[tuple[str, Words]]:
    for factor in materials.design.factors.values():
        for texts in factor.levels.values():
            yield from texts.items()


def _check_placeholders(materials: Materials) -> None:
    trials = materials.trials
    if isinstance(trials, DrawnTrials):
        _check_known(trials.texts, [], "")
        _check_known(filter(None, [trials.description]), list(map(column_key, trials.attributes)), "")
    tables = " or ".join(str(rows.path) for rows in _tables(materials))
    varying = set(trials.placeholders if trials else ())
    known = {*varying, *(materials.participants.placeholders if materials.participants else ())}
    for factor in materials.design.factors.values():
        texts = [pair for level in factor.levels.values() for pair in level.items()]
        _check_known((words for _, words in texts), known, tables)
        known |= {placeholder for placeholder, _ in texts}
        for placeholder, words in texts:
            if factor.within or any(name in varying for _, name in _placeholders([words])):
                varying.add(placeholder)
    _check_known([*_texts(materials, once=True), *_texts(materials, once=False)], known, tables)
    for words, name in _placeholders(_texts(materials, once=True)):
        if name in varying:
            raise UsageError(
                f"{words.key}: it is read once, but {{{name}}} changes from round to round. Move it to text."
            )


def _check_known(texts: Iterable[Words], known: Collection[str], tables: str) -> None:
    for words, name in _placeholders(texts):
        if name not in known:
            sources = f"no factor{f', and no column of {tables},' if tables else ''} fills it here"
            hint = suggestion(name, known) if known else "Add the factor."
            raise UsageError(f"{words.key}: unknown placeholder {{{name}}}; {sources}. {hint} For braces, write two.")


def used_placeholders(materials: Materials) -> set[str]:
    """Those that some participant reads, in a text or through a level's."""
    used = {name for _, name in _placeholders([*_texts(materials, once=True), *_texts(materials, once=False)])}
    for placeholder, words in reversed(list(_level_texts(materials))):
        used |= {name for _, name in _placeholders([words]) if placeholder in used}
    return used


def has_paraphrases(materials: Materials) -> bool:
    levels = (words for _, words in _level_texts(materials))
    return any(each.paraphrases for each in (*_texts(materials, once=True), *_texts(materials, once=False), *levels))


def _check_tables_used(materials: Materials) -> None:
    trials, used = materials.trials, used_placeholders(materials)
    for rows in _tables(materials):
        if not (shown := [name for name in rows.placeholders if name in used]):
            raise UsageError(f"No text uses a column of {rows.path}. Put one in a text, as {{{rows.header[-1]}}}.")
        for name in shown:
            rows.check_filled(name)
    if not isinstance(trials, DrawnTrials):
        return
    in_description = {name for _, name in _placeholders(filter(None, [trials.description]))}
    for profile in trials.profiles or [""]:
        for attribute in trials.attributes:
            placeholder = column_key(f"{profile}.{attribute}" if profile else attribute)
            if placeholder not in used and not (
                column_key(profile) in used and column_key(attribute) in in_description
            ):
                raise UsageError(f"[trials.attributes] {attribute}: no text shows it. Put {{{placeholder}}} in one.")


def _check_paraphrases(materials: Materials) -> None:
    """A paraphrase that drops a placeholder drops the manipulation."""
    description = materials.trials.description if isinstance(materials.trials, DrawnTrials) else None
    texts = [*_texts(materials, once=True), *_texts(materials, once=False), *filter(None, [description])]
    for words in (*texts, *(words for _, words in _level_texts(materials))):
        for phrasing in words.phrasings:
            for name in sorted(set(phrasing.placeholders) ^ set(words.plain.placeholders)):
                raise UsageError(f"{words.key}: only some of its wordings hold {{{name}}}. Put it in all of them.")


def _check_manipulations(materials: Materials) -> None:
    """Two settings that read the same would be compared as if they differed."""
    design = materials.design
    trials = _some_trials(materials)
    readings = {
        (condition.name, place): tuple(_reading(materials, condition, within, trial) for trial in trials)
        for condition in design.conditions.values()
        for place, within in enumerate(design.within)
    }
    _check_options(materials, trials)
    seen: dict[object, Condition] = {}
    for condition in design.conditions.values():
        whole = tuple(readings[condition.name, place] for place in range(len(design.within)))
        if (twin := seen.setdefault(whole, condition)) is not condition:
            raise _alike(twin.setting({}), condition.setting({}))
        met: dict[object, Levels] = {}
        for reading, within in zip(whole, design.within, strict=True):
            if (other := met.setdefault(reading, within)) is not within:
                raise _alike(condition.setting(other), condition.setting(within))


def _some_trials(materials: Materials) -> list[Problem]:
    trials = materials.trials
    if isinstance(trials, ListedTrials):
        return [trials.trial(0), trials.trial(len(trials.rows) - 1)]
    return [trials.drawn(Random(0))] if trials else [Problem()]


def _reading(materials: Materials, condition: Condition, within: Levels, trial: Problem) -> int:
    """A hash of all that a participant reads in one round."""
    values = materials.values(Occasion(condition, within, trial, 0))
    texts = filter(None, (materials.system, materials.persona, materials.intro, materials.text, condition.text))
    pages = (page(item, values, 0, ".") for item in materials.items.asked(condition, within).values())
    shown = [*(words.filled(values) for words in texts), *(f"{each.text} {_offered(each.answer)}" for each in pages)]
    return hash(tuple(filter(None, map(worded, shown))))


def _offered(answer: object) -> object:
    return [option.label for option in answer.options] if isinstance(answer, Choice) else getattr(answer, "high", "")


def _check_options(materials: Materials, trials: Sequence[Problem]) -> None:
    """A level's text may leave an option empty."""
    for condition in materials.design.conditions.values():
        for within in materials.design.within:
            values = materials.values(Occasion(condition, within, trials[0], 0))
            for item in materials.items.asked(condition, within).values():
                for words in item.shape.texts.values() if isinstance(item.shape, Options) else ():
                    if not worded(words.filled(values)):
                        raise UsageError(
                            f"{words.key}: it is empty in {described(condition.setting(within))}. "
                            f"Give that condition its own options, under [items.{item.name}.when]."
                        )


def _alike(first: Levels, second: Levels) -> UsageError:
    factors = [name for name in list(first)[1:] if first[name] != second[name]]
    if not factors:
        return UsageError(f"[conditions]: {described(first)} reads the same as {described(second)}. Change its text.")
    name = factors[0]
    return UsageError(
        f"[factors.{name}]: the levels {first[name]} and {second[name]} read the same in {described(first)}. "
        f"Put {{{name}}} in a text, and give the levels texts that differ; or list only the [conditions] that do."
    )


def _check_scales(materials: Materials) -> None:
    for condition in materials.design.conditions.values():
        for item in materials.items_of(condition).values():
            if repeated := restated_point(materials, condition, item):
                raise UsageError(
                    f"[items.{item.name}]: a text says {repeated!r}, which is wrong once the scale is turned round. "
                    "Delete it, since the labels are listed under the question; or set quantity = true."
                )
