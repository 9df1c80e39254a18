"""Reads a settings file as JSON, TOML or Starlark, with errors that name the place."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from fuzzcore.config.problems import msgspec_problem
from fuzzcore.errors import UserError
from fuzzcore.files import read_text

T = TypeVar("T")
Syntax = Literal["json", "toml", "starlark", "other"]

_MOST_BYTES = 2**21
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)\*/")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_SUFFIXES: dict[str, Syntax] = {
    ".json": "json",
    ".jsonc": "json",
    ".toml": "toml",
    ".rules": "starlark",
}
_SIGNS: dict[Syntax, str] = {
    "json": r'\A\s*+(?://|/\*|\{\s*+["/}])',
    "starlark": r"(?m)^\s*+(?:prefix_rule|host_executable)\(",
    "toml": r"(?m)^\[\[?(?:rule|hooks)\b",
}


@dataclass
class SettingsFile:
    path: Path
    # As reports show it: from the project's root, where it lies in one.
    name: str
    text: str
    # Keys that an object holds twice, of which only the last counts.
    repeated_keys: list[str] = field(default_factory=list)

    @classmethod
    def at(cls, path: Path, name: str) -> "SettingsFile":
        return cls(path.absolute(), name, read_text(path, _MOST_BYTES))

    @classmethod
    def holding(cls, name: str, text: str) -> "SettingsFile":
        return cls(Path(name), name, text)

    @cached_property
    def syntax(self) -> Syntax:
        by_content = (syntax for syntax, sign in _SIGNS.items() if re.search(sign, self.text))
        return next(by_content, _SUFFIXES.get(self.path.suffix, "other"))

    @cached_property
    def data(self) -> dict[str, Any]:
        """Empty for a file that is not JSON or TOML. JSON may have comments and final commas."""
        try:
            if self.syntax == "toml":
                return tomllib.loads(self.text)
            if self.syntax != "json" or not self.text.strip():
                return {}
            plain = _LAST_COMMA.sub(_blanked, _COMMENT.sub(_blanked, self.text))
            data = json.loads(plain, object_pairs_hook=self._object)
        except (ValueError, RecursionError) as error:
            raise self.error(f"is not valid {self.syntax.upper()}: {error}") from error
        if not isinstance(data, dict):
            raise self.error("should hold a JSON object")
        return data

    def require_plain_json(self, title: str) -> None:
        try:
            json.loads((self.text.strip() and self.text) or "{}")
        except (ValueError, RecursionError) as error:
            cause = f"is not valid JSON: {error}; {title} takes no comments or final commas"
            raise self.error(cause) from error

    def parsed(self, shape: type[T]) -> T:
        """Keys that the shape lacks are other settings of the agent."""
        try:
            return msgspec.convert(self.data, shape)
        except msgspec.ValidationError as error:
            raise self.error(": ".join(filter(None, msgspec_problem(error)))) from error

    def is_in(self, folder: Path) -> bool:
        return self.path.parent.resolve() == folder.resolve()

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.name}: {cause}")

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        counts = Counter(key for key, _ in pairs)
        self.repeated_keys += [key for key, count in counts.items() if count > 1]
        return dict(pairs)


def _blanked(match: re.Match[str]) -> str:
    """A string stays. Anything else becomes spaces, so that an error's line and column hold."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])
