"""A small table with its sentences, as a notebook shows it."""

from collections.abc import Iterable
from html import escape

from pytest_humanbench.reports.text import one_line


def as_html(title: str, headers: Iterable[str], rows: Iterable[Iterable[str]], sentences: Iterable[str]) -> str:
    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f'<{tag} style="text-align: left">{escape(one_line(text))}</{tag}>' for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
    # The classes keep Jupyter from reading dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{tagged("b", [title])}</p><table><thead><tr>'
        f"{tagged('th', headers)}</tr></thead><tbody>{body}</tbody></table>{tagged('p', sentences)}</div>"
    )
