"""Trees of answers serve any engine that can spell tokens."""

import subprocess
import sys

import numpy as np

from pytest_humanbench.models.numerals import Numerals
from pytest_humanbench.models.trees import NumberTree, OptionTree


class Characters:
    """A lexicon with a token for each ASCII character."""

    texts = [chr(code) for code in range(128)]

    def encode(self, text):
        return tuple(text.encode())

    def decode(self, tokens):
        return bytes(tokens).decode()

    def starting_with(self, starts):
        return np.flatnonzero([text.startswith(starts) for text in self.texts])


def answers(tree):
    return {tree.node(path).answer for path in tree.top(100)} - {None}


def test_any_lexicon_gives_a_tree():
    assert answers(NumberTree(Characters(), "### ", Numerals(8, 11, 0))) == {"8", "9", "10", "11"}
    assert answers(OptionTree(Characters(), "### ", ["no", "none"])) == {"no", "none"}


def test_trees_load_no_engine():
    code = (
        "import sys, pytest_humanbench.models.trees;"
        "sys.exit(bool({'torch', 'transformers', 'pytest_humanbench.models.local'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
