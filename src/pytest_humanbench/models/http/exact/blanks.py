"""The trees of answers to blanks, in a server's tokens."""

from functools import cached_property, lru_cache

from cachetools import LRUCache
from msgspec.structs import replace

from pytest_humanbench.models.exchange import Blank
from pytest_humanbench.models.forms import allowed_in
from pytest_humanbench.models.http.exact.dialect import TokenQuery
from pytest_humanbench.models.http.exact.lexicon import ServedLexicon
from pytest_humanbench.models.http.exact.line import ReplicaLine
from pytest_humanbench.models.numerals import Numerals
from pytest_humanbench.models.odds import plain_number
from pytest_humanbench.models.tokens import Tokens
from pytest_humanbench.models.trees import NumberTree, OptionTree, Tree, texts_of_numbers, texts_of_options

_MOST_NODES = 2048
_FEW = 8  # an opening of so few tokens is asked for whole
_SIGNS = ("##", "###", "**", *map(chr, range(ord("!"), ord("~") + 1)))


class BlankAnswers:
    """One blank's tree, with the tokens that end an answer."""

    def __init__(self, blank: Blank, tree: Tree, ends: Tokens, lexicon: ServedLexicon) -> None:
        self.tree = tree
        self.ends = ends
        self._blank = blank
        self._lexicon = lexicon
        # Every prompt with this blank walks the same tree.
        self.node = lru_cache(_MOST_NODES)(tree.node)
        self.top = lru_cache(4)(tree.top)
        self.query = lru_cache(_MOST_NODES)(self._query)
        self.reply = lru_cache(_MOST_NODES)(self._reply)

    def _query(self, path: Tokens, pools_ends: bool) -> TokenQuery:
        node = self.tree.node(path)
        ends = () if node.answer is None else self.ends
        wanted, opening = node.children + ends, self.tree.opening
        if path or opening is None:
            return TokenQuery(path, node.children, pooled=ends) if pools_ends else TokenQuery(path, wanted)
        if len(opening) <= _FEW:
            return TokenQuery(path, tuple(sorted({*wanted, *opening.tolist()})))
        return TokenQuery(path, wanted, self._outside_opening)

    @cached_property
    def _outside_opening(self) -> Tokens:
        """What a model that writes no space after the prefix is likely to write."""
        words = [self._lexicon.texts[token].strip() for token in self.tree.node(()).children]
        tokens = self._lexicon.tokens_by_text
        return (*self.ends, *(tokens[text] for text in (*words, *_SIGNS) if text in tokens))

    def written(self, path: Tokens) -> str:
        """The line that a finished path spells."""
        return f"{self._blank.prefix}{self.tree.node(path).answer}"

    def _reply(self, path: Tokens) -> str | None:
        """The line that an end here finishes, in one spelling for each number."""
        answer = self.tree.node(path).answer
        if answer is None:
            return None
        return self._blank.prefix + (plain_number(answer) if self._blank.options is None else answer)

    def finished_in(self, tokens: Tokens) -> Tokens | None:
        """The answer that sampled tokens start with, if an end follows it."""
        for length, token in enumerate(tokens):
            node = self.tree.node(tokens[:length])
            if token not in node.children:
                return tokens[:length] if node.answer is not None and token in self.ends else None
        return None


class Blanks:
    """Builds each blank's answers once."""

    def __init__(self, lexicon: ServedLexicon, ends: Tokens) -> None:
        self.lexicon = lexicon
        self._ends = ends
        self._built: LRUCache[tuple[Blank, str], BlankAnswers] = LRUCache(256)

    async def answers(self, line: ReplicaLine, blank: Blank, lead: str) -> BlankAnswers | None:
        """The answers that `blank` allows after the text `lead`; None for free text."""
        if blank.options:  # games shuffle them
            blank = replace(blank, options=tuple(sorted(blank.options)))
        if answers := self._built.get((blank, lead)):
            return answers
        allowed, prefix = allowed_in(blank), lead + blank.prefix
        tree: Tree
        if allowed is None:
            return None
        if isinstance(allowed, Numerals):
            await self.lexicon.learn(line, texts_of_numbers(prefix))
            tree = NumberTree(self.lexicon, prefix, allowed)
        else:
            await self.lexicon.learn(line, texts_of_options(prefix, allowed))
            tree = OptionTree(self.lexicon, prefix, allowed)
        answers = self._built[blank, lead] = BlankAnswers(blank, tree, self._ends, self.lexicon)
        return answers
