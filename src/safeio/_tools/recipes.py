"""Transforms as they are named on the command line."""

from __future__ import annotations

import ast
import enum
from typing import Any

from safeio import transforms
from safeio._base.arguments import did_you_mean
from safeio.errors import ConfigError

_TRAIN = "RandomResizedCrop(224), RandomHorizontalFlip()"
_NORMALIZE = "Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))"

RECIPES = {
    "train": f"{_TRAIN}, {_NORMALIZE}",
    "jitter": f"{_TRAIN}, ColorJitter(0.4, 0.4, 0.4), {_NORMALIZE}",
    "val": f"Resize(256), CenterCrop(224), {_NORMALIZE}",
    "none": "[]",
}
_EXAMPLE = f'give {", ".join(RECIPES)}, or transforms such as "{_TRAIN}"'


def parse_recipe(text: str) -> list[Any]:
    """The transforms of a recipe's name, or of calls such as "Resize(64), CenterCrop(56)".

    The text is parsed and never run: it can name only `safeio.transforms` and constants.
    """
    try:
        tree = ast.parse(RECIPES.get(text, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise ConfigError(f"cannot read the recipe {text!r}", hint=_EXAMPLE) from None
    if isinstance(tree, ast.Name):
        hint = did_you_mean(text, RECIPES) or _EXAMPLE
        raise ConfigError(f"there is no recipe {text!r}", hint=hint)
    if isinstance(tree, ast.Call) and ast.unparse(tree.func).endswith("Compose") and tree.args:
        tree = tree.args[0]
    value = _evaluate(tree)
    return list(value) if isinstance(value, list | tuple) else [value]


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.List(items) | ast.Tuple(items):
            values = map(_evaluate, items)
            return list(values) if isinstance(node, ast.List) else tuple(values)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments, keywords):
            given = {keyword.arg or "**": _evaluate(keyword.value) for keyword in keywords}
            try:
                return _exported(name)(*map(_evaluate, arguments), **given)
            except TypeError as error:
                raise ConfigError(f"cannot make {ast.unparse(node)}: {error}") from None
        case ast.Attribute(ast.Name(name) | ast.Attribute(_, name), member):
            kind = _exported(name)
            if isinstance(kind, enum.EnumMeta) and member in kind.__members__:
                return kind[member]
    try:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            return ast.literal_eval(node.left) / ast.literal_eval(node.right)
        return ast.literal_eval(node)
    except (ValueError, TypeError, ZeroDivisionError):
        raise ConfigError(f"a recipe cannot hold {ast.unparse(node)}", hint=_EXAMPLE) from None


def _exported(name: str) -> Any:
    if name not in transforms.__all__:
        hint = did_you_mean(name, transforms.__all__) or _EXAMPLE
        raise ConfigError(f"there is no transform {name!r}", hint=hint)
    return getattr(transforms, name)
