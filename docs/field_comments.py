"""What the source says of a class's fields: the comment that stands above each, or at the end of its line."""

import ast
import inspect
import io
import tokenize
from functools import cache


@cache
def field_comments(cls):
    """By field, in their order and with the inherited ones first. A field without a comment has an empty one."""
    found = {}
    for each in reversed(cls.__mro__):
        if vars(each).get("__annotations__") and each.__module__.partition(".")[0] == cls.__module__.partition(".")[0]:
            found |= comments_in(inspect.getsource(each))
    return found


def comments_in(source):
    """Those of the class that `source` defines."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = [token for token in tokens if token.type == tokenize.COMMENT]
    text = {token.start[0]: token.string.removeprefix("#").strip() for token in comments}
    alone = {token.start[0] for token in comments if token.line.lstrip().startswith("#")}
    found = {}
    for field in ast.parse(source).body[0].body:
        if isinstance(field, ast.AnnAssign):
            first = field.lineno
            while first - 1 in alone:
                first -= 1
            found[field.target.id] = " ".join(text[line] for line in range(first, field.end_lineno + 1) if line in text)
    return found
