"""Dataclasses from JSON or a configuration, and back, through cattrs. No value is coerced.

A field that is stored under another name says so with `Annotated[..., stored_as("name")]`.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeVar, get_origin

import cattrs

_Loaded = TypeVar("_Loaded")


def stored_as(key: str) -> object:
    return cattrs.override(rename=key)


def only(description: str, *kinds: type) -> Callable[[Any, Any], Any]:
    """A hook that takes values of these types as they are, and refuses any other."""

    def check(value: Any, _: Any) -> Any:
        if type(value) not in kinds:
            raise ValueError(f"is {value!r}; write {description}")
        return value

    return check


def _is_keyed(kind: Any) -> bool:
    return get_origin(kind) is dict or is_dataclass(kind)


def strict_converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True)
    converter.register_structure_hook(str, only("text", str))
    converter.register_structure_hook(bool, only("True or False", bool))
    converter.register_structure_hook(int, only("a whole number", int))
    converter.register_structure_hook(float, only("a number", int, float))

    def from_dictionary(kind: Any) -> Callable[[Any, Any], Any]:
        if get_origin(kind):
            structure: Any = converter.gen_structure_mapping(kind)
        else:
            structure = converter.gen_structure_attrs_fromdict(kind)
        return lambda value, _: structure(only("a dictionary", dict)(value, kind), kind)

    # Left to itself, cattrs takes a text for a dictionary that has none of the keys.
    converter.register_structure_hook_factory(_is_keyed, from_dictionary)
    return converter


_CONVERTER = strict_converter()


def dump(instance: object) -> Any:
    return _CONVERTER.unstructure(instance)


def load(
    kind: type[_Loaded], data: object, path: str, converter: cattrs.Converter = _CONVERTER
) -> _Loaded:
    """Raises ValueError, which names the first bad value by `path` and the keys that lead to it."""
    try:
        return converter.structure(data, kind)
    except (cattrs.BaseValidationError, ValueError) as error:
        raise ValueError(_first_problem(error, path)) from error


def _first_problem(error: Any, path: str) -> str:
    while isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        in_fields, in_whole = error.group_exceptions()
        if in_fields:
            error, note = in_fields[0]
            key = note.name if isinstance(note, cattrs.AttributeValidationNote) else note.index
            path += f"[{key!r}]"
        else:
            error = in_whole[0]
    if isinstance(error, cattrs.ForbiddenExtraKeysError):
        key, known = min(map(str, error.extra_fields)), [field.name for field in fields(error.cl)]
        close = get_close_matches(key, known, 1)
        advice = f"did you mean {close[0]!r}?" if close else f"it takes {', '.join(known)}"
        return f"{path} has the unknown key {key!r}; {advice}"
    if isinstance(error, ValueError):
        return f"{path} {error}"
    return f"{path} is missing" if isinstance(error, KeyError) else f"{path} has the wrong form"
