"""Reads a contract, and checks that its parts fit together."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from decguard.backends.base import Backend
from decguard.backends.registry import load_backend
from decguard.contract.fingerprint import fingerprint
from decguard.contract.schema import LABELS_KEY, ContractFile, DecisionSection, Section
from decguard.dataset.read import Notify, read_cases
from decguard.decision import Case, Decision, PerCaseDecision
from decguard.properties.base import AnyProperty, Context, Unsuitable
from decguard.properties.registry import (
    BUILT_IN,
    in_run_order,
    property_class,
    property_names,
    type_of,
)
from fuzzcore.config.document import Document, load_document
from fuzzcore.errors import UserError
from fuzzcore.text import suggest

DEFAULT_BACKEND = "default"
# A slash would break ids, and a dot the names of gates.
_PROPERTY_NAME = re.compile(r"\w[\w-]*")
_NEED_A_THRESHOLD = ("min_coverage", "max_abstention_rate", "min_selective_accuracy")


@dataclass(frozen=True)
class Contract:
    path: Path
    document: Document
    file: ContractFile
    decision: Decision
    # In run order, with those that are switched off.
    properties: Mapping[str, AnyProperty]

    @property
    def enabled(self) -> dict[str, AnyProperty]:
        return {name: each for name, each in self.properties.items() if each.settings.enabled}

    @property
    def dataset(self) -> Path | None:
        return self.path.parent / self.file.dataset if self.file.dataset else None

    @property
    def backend_names(self) -> list[str]:
        return [DEFAULT_BACKEND, *self.file.backends]

    def backend(self, name: str = DEFAULT_BACKEND) -> Backend:
        names = self.backend_names
        if name not in names:
            raise UserError(
                f"{self.path}: no backend is named {name!r}{suggest(name, names)}; "
                f"it has {', '.join(names)}"
            )
        at = ["backend"] if name == DEFAULT_BACKEND else ["backends", name]
        column = self.file.columns.input
        text_name = column if isinstance(column, str) else "input"
        return load_backend(self.document, at, name, self.decision, self.path.parent, text_name)

    def read_cases(self, path: Path, notify: Notify) -> Iterator[Case]:
        labels, fixed = self.decision.labels, self.decision.fixed_options
        return read_cases(path, labels, self.file.columns, notify, fixed)

    def input_files(self) -> list[Path]:
        """The contract and the files that it names, none of which an output may replace."""
        named = [path for each in self.properties.values() for path in each.input_files()]
        return [self.path, *named, *([self.dataset] if self.dataset else [])]

    def hash(self, defaults_from: Mapping[str, Section | None] | None = None) -> str:
        """`defaults_from` is a report's settings: its release had other default fragments."""
        settings = {}
        for name, each in self.properties.items():
            settings[name] = each.settings.model_dump(mode="json")
            recorded = (defaults_from or {}).get(name) or {}
            if "fragments" in recorded and "fragments" not in each.settings.model_fields_set:
                settings[name]["fragments"] = recorded["fragments"]
        return fingerprint(self.file, settings)


def load_contract(path: Path | str) -> Contract:
    """Reads no data set, credential or model. A backend's settings are checked when it is used."""
    path = Path(path)
    document = load_document(path)
    file = document.validate(ContractFile)
    if DEFAULT_BACKEND in file.backends:
        raise document.error(["backends", DEFAULT_BACKEND], "that name is the top-level backend's")
    decision = _decision(document, file.decision)
    _check_gates(document, file)
    context = Context(decision, file.fuzz.text_field, path.parent)
    return Contract(path, document, file, decision, _properties(document, file, context))


def _decision(document: Document, section: DecisionSection) -> Decision:
    key = LABELS_KEY[section.type]
    for other in LABELS_KEY.values():
        if other != key and other in section.model_fields_set:
            cause = f"a {section.type} decision lists its labels under {key!r}"
            raise document.error(["decision", other], cause)
    if section.options == "per_case":
        return _per_case_decision(document, section)
    if section.fixed_options:
        raise document.error(["decision", "fixed_options"], "needs `options: per_case`")
    labels = getattr(section, key) or (("yes", "no") if section.type == "noul" else None)
    if labels is None:
        raise document.error(["decision", key], f"is required for a {section.type} decision")
    if section.type == "noul" and len(labels) != 2:
        raise document.error(["decision", key], "should be two labels, the positive one first")
    described = section.option_descriptions
    for label in described:
        if label not in labels:
            at = ["decision", "option_descriptions", label]
            raise document.error(at, f"is not one of the labels{suggest(label, labels)}")
    descriptions = tuple(map(described.get, labels)) if described else ()
    return Decision(section.name, section.type, labels, section.description, descriptions)


def _per_case_decision(document: Document, section: DecisionSection) -> Decision:
    described = section.option_descriptions
    for label in described:
        if label not in section.fixed_options:
            cause = "is not one of the fixed_options; a case's own options are described in its row"
            raise document.error(["decision", "option_descriptions", label], cause)
    fixed = tuple((label, described.get(label)) for label in section.fixed_options)
    return PerCaseDecision(section.name, section.type, (), section.description, fixed=fixed)


def _check_gates(document: Document, file: ContractFile) -> None:
    for level, gates in [("requirements", file.requirements), ("warnings", file.warnings)]:
        for gate in _NEED_A_THRESHOLD:
            if getattr(gates, gate) is not None and file.evaluation.confidence_threshold is None:
                raise document.error([level, gate], "needs evaluation.confidence_threshold")
        if gates.max_ordinal_mae is not None and file.decision.type != "score":
            raise document.error([level, "max_ordinal_mae"], "applies only to score decisions")
    if file.decision.options == "per_case":
        for at, limit in [
            (["requirements", "min_macro_f1"], file.requirements.min_macro_f1),
            (["warnings", "min_macro_f1"], file.warnings.min_macro_f1),
            (["regression", "max_macro_f1_drop"], file.regression.max_macro_f1_drop),
            (
                ["regression", "warnings", "max_macro_f1_drop"],
                file.regression.warnings.max_macro_f1_drop,
            ),
        ]:
            if limit is not None:
                cause = "macro-F1 has no meaning when each case has its own options; gate accuracy"
                raise document.error(at, cause)


def _properties(document: Document, file: ContractFile, context: Context) -> dict[str, AnyProperty]:
    properties = {}
    for name in in_run_order(file.properties):
        at = ["properties", name]
        kind = _property_type(document, name, file.properties[name])
        if file.properties[name] is not None:
            settings = document.validate(kind.Settings, at)
            if settings.type == name:
                settings = settings.model_copy(update={"type": None})
            try:
                properties[name] = kind(settings, replace(context, name=name))
            except Unsuitable as error:
                raise document.error([*at, *error.at], str(error)) from error
    return properties


def _property_type(document: Document, name: str, section: Section | None) -> type[AnyProperty]:
    at, stated = ["properties", name], (section or {}).get("type")
    wanted = type_of(name, section)
    kind = property_class(wanted)
    if kind is None:
        known = property_names()
        hint = suggest(wanted, known) or f" (the properties are {', '.join(known)})"
        if stated is not None:
            raise document.error([*at, "type"], f"unknown property {wanted!r}{hint}")
        raise document.error(at, f"unknown property{hint}; a name of your own needs a `type`")
    if name in BUILT_IN and stated not in (None, name):
        raise document.error(at, f"is the name of another property than {stated}; choose another")
    if wanted != name and not _PROPERTY_NAME.fullmatch(name):
        raise document.error(at, "a name should be letters, digits, '_' and '-'")
    return kind
