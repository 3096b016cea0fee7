"""The range of what a plan will ask of its models.

An exact cell's prompts are all written out, in a few of its wordings if the plan is large, and compared with those
before them as a prefix cache would. A sampled cell is reckoned from its rehearsal, or from a pilot. The server is taken
to be vLLM with blocks of 16 tokens, processed log-probabilities and a cache that evicts nothing, unless it is the local
engine. Where each prompt ends within its block is not known, so a single short study can be off by a tenth.
The preflight adds about 35 requests on vLLM.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from itertools import islice, product
from typing import NamedTuple

from pytest_humanbench.games.answers import Fields, digits
from pytest_humanbench.games.table import Turn
from pytest_humanbench.lab.demand import LAST_BLOCK, Demand, Tokenizer, tokenizers_of, total, tree_of
from pytest_humanbench.lab.paths import exact_units
from pytest_humanbench.lab.plan import PlannedCell
from pytest_humanbench.lab.prefixes import SeenPrompts, prompt_tokens, tokens_in
from pytest_humanbench.lab.rehearsal import Questions
from pytest_humanbench.lab.roster import Model, Roster
from pytest_humanbench.lab.scores import is_worth_scoring, prompt_in, score_key
from pytest_humanbench.models.exchange import Form, Reply, Request
from pytest_humanbench.subjects.allowed import nth_answer, scorable_count

SHORTEST_REPLY = 3
_MOST_WRITTEN_OUT = 6000  # prompts
_FEWEST_WORDINGS = 2


class Span(NamedTuple):
    low: Demand
    high: Demand


class Rates(NamedTuple):
    """What a pilot has shown of a sampled decision, with its repeats after an invalid reply."""

    calls: float
    prompt_factor: float  # the tokens that were billed, for each that was reckoned
    reply_tokens: float


@dataclass
class _Scored:
    """An exact cell's prompts with one form, but for those that an earlier cell has had scored."""

    prompts: float = 0
    tokenized: float = 0
    tokens: float = 0
    new_tokens: float = 0


@dataclass
class DemandForecast:
    """`pilots` holds the lowest and the highest rates, by model."""

    roster: Roster
    pilots: dict[str, tuple[Rates, Rates]] = field(default_factory=dict)
    _exact: dict[tuple[str, str], dict[Form, _Scored]] = field(default_factory=dict)
    _seen: defaultdict[str, SeenPrompts] = field(default_factory=lambda: defaultdict(SeenPrompts))
    _keys: set[tuple[str, str]] = field(default_factory=set)

    async def study(self, plan: Sequence[PlannedCell]) -> None:
        """Write out the prompts of the exact cells. Do so before asking for their span."""
        cells = [each for each in plan if each.extent and each.cell.key not in self._exact]
        share = _MOST_WRITTEN_OUT / max(sum(each.decisions[1] for each in cells), 1)
        for planned in cells:
            wordings = min(planned.wordings, max(_FEWEST_WORDINGS, int(share * planned.wordings)))
            self._exact[planned.cell.key] = await self._written_out(planned, wordings)

    def span(self, cells: Iterable[PlannedCell]) -> Span:
        """The least and the most of each figure, over the kinds of tokenizer and the lengths of games and replies."""
        asked = [each for each in cells if not self.roster.models[each.cell.model].player]
        low, high = ([total(self._demand(each, kind, end) for each in asked) for kind in (0, 1)] for end in (0, 1))
        return Span(Demand(*map(min, *low)), Demand(*map(max, *high)))

    def _demand(self, planned: PlannedCell, kind: int, end: int) -> Demand:
        model, longest = self.roster.models[planned.cell.model], planned.rehearsal.longest
        tokenizer = tokenizers_of(model.entry.source, model.entry.revision)[kind]
        text = longest.system + longest.user
        growth = tokenizer.growth(text, max(tokens_in(text), 1))
        if not planned.extent:
            return self._sampled(planned, model, tokenizer, growth, end)
        first_look = planned.cell.first_look or planned.cell
        parts = []
        for form, scored in self._exact[first_look.key].items():
            parts.append(_scoring(model, form, tokenizer, scored.prompts, growth * scored.tokens))
            first_blocks = min(growth * scored.new_tokens + LAST_BLOCK * scored.prompts, growth * scored.tokens)
            parts.append(Demand(tokenizing=scored.tokenized * _has_token_routes(model), computed_tokens=first_blocks))
        return total(parts).times(planned.cell.wordings / first_look.wordings)

    def _sampled(self, planned: PlannedCell, model: Model, tokenizer: Tokenizer, growth: float, end: int) -> Demand:
        decisions, rehearsal = planned.decisions[end], planned.rehearsal
        rates = self.pilots[model.name][end] if model.name in self.pilots else None
        tokens = rehearsal.mean_tokens * (rates.prompt_factor if rates else growth)
        reply = rates.reply_tokens if rates else (SHORTEST_REPLY, reply_limit(model, planned))[end]
        parts, asked = [], 0.0
        for questions in rehearsal.questions:
            count = questions.share * decisions
            distinct = min(count, questions.recurring * planned.distinct_wordings or count)
            if questions.form and _has_token_routes(model):
                parts.append(Demand(tokenizing=distinct))
            if questions.form and model.mode == "exact" and _is_scored(questions):
                parts.append(_scoring(model, questions.form, tokenizer, distinct, distinct * tokens))
                asked += distinct
            else:
                drawing = Demand(rates.calls, 0, rates.calls, tokens, 0, reply) if rates else None
                parts.append((drawing or _drawing(model, questions.form, tokens, reply)).times(count))
                asked += count
        computed = tokens * decisions * planned.computed_share(decisions, 1) + LAST_BLOCK * asked
        return total([*parts, Demand(computed_tokens=min(computed, tokens * asked))])

    async def _written_out(self, planned: PlannedCell, wordings: int) -> dict[Form, _Scored]:
        """From its last `wordings`, since the plain one is the least like the others."""
        cell, found = planned.cell, defaultdict[Form, _Scored](_Scored)
        own: set[str] = set()

        async def score(turn: Turn, attempt: int, request: Request) -> Reply:
            assert request.form
            own.add(key := score_key(request))
            if (cell.model, key) not in self._keys:
                text = f"{request.system}\n{request.user}"
                scored = found[request.form]
                scored.prompts += 1
                scored.tokenized += (cell.model, prompt_in(key)) not in self._keys
                scored.tokens += prompt_tokens(text)
                scored.new_tokens += self._seen[cell.model].add(text)
                self._keys |= {(cell.model, key), (cell.model, prompt_in(key))}
            return Reply("", probabilities=dict.fromkeys(_replies(turn, request.form), 1.0))

        prompter = self.roster.models[cell.model].prompter(cell)
        chosen = range(planned.wordings - wordings, planned.wordings)
        await exact_units(cell.played_game, 0, prompter, score, planned.wordings, only=chosen)
        scale = planned.decisions[1] / len(own)
        return {form: _Scored(*(scale * each for each in astuple(scored))) for form, scored in found.items()}


def reply_limit(model: Model, planned: PlannedCell, thinks: bool = False) -> float:
    """A reasoning model's thinking comes on top of the reply that the game asks for."""
    longest = planned.rehearsal.longest
    return planned.rehearsal.mean_reply_limit + model.reply_limit(longest, thinks) - (longest.sampling.max_tokens or 0)


def _has_token_routes(model: Model) -> bool:
    """Whether forms are filled from here, which begins with a request for the prompt's tokens."""
    return model.entry.served_by.dialect != "form"


def _is_scored(questions: Questions) -> bool:
    return is_worth_scoring(questions.form, questions.answers, recurs=bool(questions.recurring))


def _scoring(model: Model, form: Form, tokenizer: Tokenizer, prompts: float, tokens: float) -> Demand:
    """But for reading the prompts for the first time."""
    nodes, requests = tree_of(form, tokenizer)
    if not _has_token_routes(model):
        return Demand(prompts, 0, prompts, tokens)
    passes = nodes * prompts
    return Demand(requests * prompts, 0, passes, nodes * tokens, (passes - prompts) * (LAST_BLOCK + 1), passes)


def _drawing(model: Model, form: Form | None, tokens: float, reply: float) -> Demand:
    """One valid reply, but for reading its prompt for the first time."""
    if not form:
        return Demand(1, 0, 1, tokens, 0, reply)
    if not form.reason_first and not any(blank.max_tokens for blank in form.blanks):
        reply = SHORTEST_REPLY * len(form.blanks)
    if not _has_token_routes(model):
        return Demand(1, 0, 1, tokens, 0, reply)
    calls = len(form.blanks) + form.reason_first
    return Demand(calls, form.reason_first, calls, calls * tokens, (calls - 1) * (LAST_BLOCK + SHORTEST_REPLY), reply)


def _replies(turn: Turn, form: Form) -> list[str]:
    """Every allowed reply; or one, where no prompt can follow."""
    is_last = turn.number == turn.game.fixed_questions()
    parts = turn.answer.parts.values() if isinstance(turn.answer, Fields) else [turn.answer]
    lines = []
    for blank, part in zip(form.blanks, parts, strict=True):
        numbers = (digits(nth_answer(part, place)) for place in range(scorable_count(part)))
        lines.append([blank.prefix + each for each in islice(blank.options or numbers, 1 if is_last else None)])
    return ["\n".join(each) for each in product(*lines)]
