"""A few units played by a stand-in, to learn a cell's prompts and size without a model."""

import asyncio
import traceback
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_humanbench.errors import UsageError
from pytest_humanbench.evidence.fingerprints import UNIT_BYTES
from pytest_humanbench.games.answers import Choice
from pytest_humanbench.games.base import Game
from pytest_humanbench.games.table import JUDGE, Response, Table, Turn
from pytest_humanbench.lab.prefixes import Asked, Prefixes, prefixes_of
from pytest_humanbench.lab.rewording import as_it_stands, characters, reword
from pytest_humanbench.lab.store import prompt_checksum
from pytest_humanbench.models.exchange import Form, Request, Sampling
from pytest_humanbench.subjects.allowed import scorable_count
from pytest_humanbench.subjects.players import CannotPlay, Player, PlayerSubject, uniform_answer
from pytest_humanbench.subjects.prompted import Prompter

# Enough units to meet counterbalanced orders and rotating wordings.
FEWEST_UNITS, MOST_UNITS, ENOUGH_TURNS = 2, 12, 60
OPEN_ENDED_TURNS = 200
RUNAWAY_TURNS = 100_000


@dataclass(frozen=True)
class Rehearsed:
    """A turn, without its seat's later history, and the request for it."""

    unit: int
    seat: int
    number: int
    role: str
    round: int | None
    question: str
    request: Request
    turn: Turn = field(compare=False, repr=False)
    wave: set[int] = field(default_factory=set, compare=False)  # the tasks that asked before any had to wait


class Questions(NamedTuple):
    """A cell's turns that are answered in one way."""

    form: Form | None
    answers: int  # that have a probability
    share: float  # of all turns
    recurring: int  # how many prompts they have in a wording, if each comes again and again; or else 0


@dataclass(frozen=True)
class Rehearsal:
    fingerprint: str  # of these opening prompts in the plain wording, and of the game's tables
    wordings: tuple[bytes, ...]  # a digest of the same few prompts in each
    samplings: frozenset[Sampling]
    decisions: tuple[float, float]  # the fewest and the most in a unit
    serial_turns: float  # that one seat takes, one after another
    mean_characters: float
    mean_reply_limit: float
    longest: Request
    prefixes: Prefixes
    mean_tokens: float  # of a prompt, under a frugal tokenizer
    questions: tuple[Questions, ...]
    judged_share: float = 0.0  # of the turns, those that judges take
    repeated: frozenset[int] = frozenset()  # the checksums of the prompts that came more than once
    has_own_temperature: bool = False  # some seat's, which no perturbation changes

    def at_temperature(self, temperature: float | None) -> "Rehearsal":
        def changed(sampling: Sampling) -> Sampling:
            return msgspec.structs.replace(sampling, temperature=temperature)

        longest = msgspec.structs.replace(self.longest, sampling=changed(self.longest.sampling))
        return replace(self, samplings=frozenset(map(changed, self.samplings)), longest=longest)

    def asks_the_same_as(self, other: "Rehearsal") -> bool:
        return (self.fingerprint, self.wordings, self.samplings) == (other.fingerprint, other.wordings, other.samplings)


class _Enough(Exception):
    pass


@dataclass
class _StandIn:
    prompter: Prompter
    player: Player
    limit: int
    turns: list[Rehearsed] = field(default_factory=list)
    wave: set[int] = field(default_factory=set)

    async def respond(self, turn: Turn) -> Response:
        if len(self.turns) >= self.limit:
            raise _Enough
        seat = turn.seat
        prompter = self.prompter.for_judge() if seat.role == JUDGE else self.prompter
        request = prompter.request(turn, prompter.prompt(turn))
        place = (seat.table.unit, seat.number, turn.number, seat.role, turn.round, turn.question)
        self.turns.append(Rehearsed(*place, request, as_it_stands(turn), self._join_wave()))
        return await PlayerSubject(self.player).respond(turn)

    def _join_wave(self) -> set[int]:
        """Tasks that start together all ask before the loop's next pass. Waiting here would reorder the turns."""
        if not self.wave:
            asyncio.get_running_loop().call_soon(setattr, self, "wave", set())
        self.wave.add(id(asyncio.current_task()))
        return self.wave


def _at_random(turn: Turn) -> object:
    return uniform_answer(turn.answer, turn.rng)


async def rehearse_unit(
    game: Game,
    prompter: Prompter,
    unit: int = 1,
    judges: int = 1,
    player: Player | None = None,
    wording: int = 0,
    wordings: int = 1,
) -> list[Rehearsed]:
    """One unit's turns. The seeds are fixed, so equal games and styles give equal prompts."""
    open_ended = game.decisions_per_unit() is not None
    stand_in = _StandIn(prompter, player or _at_random, OPEN_ENDED_TURNS if open_ended else RUNAWAY_TURNS)
    try:
        with suppress(_Enough):
            await Table(game, unit, unit, stand_in, [stand_in] * judges, wording, wordings).play()
    except CannotPlay:
        raise
    except Exception as error:
        raise UsageError(game_fault(game, error)) from None
    if len(stand_in.turns) in (0, RUNAWAY_TURNS):
        problem = "never ends" if stand_in.turns else "asks nothing: await seat.ask(...) in play()"
        raise UsageError(f"The game {game.id} {problem}.")
    turns, stand_in.turns = stand_in.turns, []  # their seats refer to it, and a cycle is slow to collect
    return turns


async def first_turns(game: Game, prompter: Prompter, judges: int = 1) -> list[Rehearsed]:
    """Those of a cell's first few units."""
    turns: list[Rehearsed] = []
    for units in range(1, MOST_UNITS + 1):
        turns += await rehearse_unit(game, prompter, units, judges)
        if units >= FEWEST_UNITS and len(turns) >= ENOUGH_TURNS:
            break
    return turns


def restyled(turns: Iterable[Rehearsed], prompter: Prompter) -> list[Rehearsed]:
    """A questionnaire's turns under another prompter, without playing them again. Equal ones are rendered once."""
    requests: dict[object, Request] = {}

    def request(turn: Turn) -> Request:
        seat = turn.seat
        person = seat.table.unit if prompter.style.persona != "neutral" else None
        # Options are equal if their keys are.
        options = turn.answer.options if isinstance(turn.answer, Choice) else ()
        labels = tuple((option.label, option.description) for option in options)
        shown = (person, seat.system, seat.persona, seat.rules, turn.round, turn.text, turn.answer, labels)
        if (known := requests.get(shown)) is None:
            known = requests[shown] = prompter.request(turn, prompter.prompt(turn))
        return known

    return [replace(each, request=request(each.turn)) for each in turns]


async def rehearse(game: Game, prompter: Prompter, judges: int = 1, wordings: int = 1) -> Rehearsal:
    return summarised(game, await first_turns(game, prompter, judges), prompter, wordings)


def summarised(game: Game, turns: Sequence[Rehearsed], prompter: Prompter, wordings: int) -> Rehearsal:
    """What a cell's first few units show of it."""
    units = turns[-1].unit
    requests = _in_order(turns)
    repeated = {checksum for checksum, times in Counter(map(prompt_checksum, requests)).items() if times > 1}
    try:
        reworded = reword(turns, repeated, prompter, wordings)
    except Exception as error:
        raise UsageError(game_fault(game, error)) from None
    decisions = game.decisions_per_unit() or (len(turns) / units, len(turns) / units)
    prefixes = prefixes_of([_asked(turns, unit) for unit in range(1, units + 1)])
    return Rehearsal(
        fingerprint=_digest(requests, game.content).hex()[:16],
        wordings=tuple(map(_digest, reworded.requests)),
        samplings=frozenset(request.sampling for request in requests),
        decisions=decisions,
        serial_turns=decisions[1] / max(turn.seat for turn in turns),
        mean_characters=reworded.growth * sum(map(characters, requests)) / len(turns),
        mean_reply_limit=sum(request.sampling.max_tokens or 0 for request in requests) / len(turns),
        longest=reworded.longest,
        prefixes=prefixes,
        mean_tokens=reworded.growth * prefixes.prompt_tokens,
        questions=_questions(turns, repeated),
        judged_share=sum(turn.role == JUDGE for turn in turns) / len(turns),
        repeated=reworded.repeated,
        has_own_temperature=any(each.turn.seat.temperature is not None or each.role == JUDGE for each in turns),
    )


async def unit_fingerprint(
    game: Game, prompter: Prompter, unit: int, judges: int, wording: int = 0, wordings: int = 1
) -> bytes:
    """The digest of one unit's prompts."""
    try:
        turns = await rehearse_unit(game, prompter, unit, judges, wording=wording, wordings=wordings)
    except UsageError:
        # Random answers may break a game that a model's never do. If the model's do, playing it says so.
        turns = []
    return _digest(_in_order(turns))[:UNIT_BYTES]


def _questions(turns: Sequence[Rehearsed], repeated: Collection[int]) -> tuple[Questions, ...]:
    groups: defaultdict[tuple[Form | None, int, bool], list[int]] = defaultdict(list)
    for each in turns:
        checksum = prompt_checksum(each.request)
        groups[each.request.form, scorable_count(each.turn.answer), checksum in repeated].append(checksum)
    return tuple(
        Questions(form, answers, len(checksums) / len(turns), recur * len(set(checksums)))
        for (form, answers, recur), checksums in groups.items()
    )


def _asked(turns: Iterable[Rehearsed], unit: int) -> list[Asked]:
    return [
        Asked(turn.seat, f"{turn.request.system}\n{turn.request.user}", len(turn.wave))
        for turn in turns
        if turn.unit == unit
    ]


def _in_order(turns: Iterable[Rehearsed]) -> list[Request]:
    return [turn.request for turn in sorted(turns, key=lambda turn: (turn.unit, turn.seat, turn.number))]


def _digest(requests: Iterable[Request], content: str = "") -> bytes:
    digest = sha256(content.encode())
    for request in requests:
        digest.update(msgspec.json.encode([request.system, request.user, request.schema, request.form]))
    return digest.digest()


def game_fault(game: Game, error: BaseException) -> str:
    """An error in a game's own code, with the line that a traceback would have shown."""
    frames = traceback.extract_tb(error.__traceback__)
    package = str(Path(__file__).parents[1])
    users_frames = [frame for frame in frames if not frame.filename.startswith((package, "<"))]
    frame = (users_frames or frames)[-1]
    return f"The game {game.id} failed at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
