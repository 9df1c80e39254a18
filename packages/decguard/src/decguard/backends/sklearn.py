"""A saved scikit-learn pipeline or estimator. Loading one runs code, so only a flag names it."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from io import BytesIO
from math import nan
from pathlib import Path
from typing import Any

from decguard.backends.base import (
    Backend,
    BackendError,
    BackendSettings,
    Prediction,
    Request,
    SettingError,
    describe_exception,
    plain_label,
)
from decguard.backends.python import search_working_folder
from decguard.decision import Case, Decision, Input
from fuzzcore.errors import UserError
from fuzzcore.text import shorten, suggest

PREFIX = "sklearn:"
_EXTRA = "needs its extra: pip install '.[sklearn]'"
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_AS_PANDAS_READS = {"true": True, "false": False, "": nan}


def split_reference(reference: str) -> tuple[Path, list[str]]:
    """The file of `sklearn:FILE#LABEL,LABEL`, and the labels given for its classes."""
    name, mark, labels = reference.removeprefix(PREFIX).rpartition("#")
    whole = Path(reference.removeprefix(PREFIX)).expanduser()
    if not mark or whole.is_file():
        return whole, []
    return Path(name).expanduser(), [label.strip() for label in labels.split(",")]


class SklearnBackend(Backend):
    """The model never sees the options, so their order and spelling cannot move it."""

    def __init__(self, reference: str) -> None:
        path, self._given_labels = split_reference(reference)
        super().__init__(BackendSettings(provider="sklearn", model=path.name), reference)
        self.batch_size = 1024
        # A matrix product sums in another order for another number of rows, at times in float32.
        self.rounding_noise = 1e-6
        self._estimator, self.model_version = _load(path, reference)
        self._classes = [_class_name(each) for each in self._estimator.classes_]
        self._columns = [str(name) for name in getattr(self._estimator, "feature_names_in_", [])]
        self._width: int | None = getattr(self._estimator, "n_features_in_", None)
        parts = list(_parts(self._estimator))
        self._reads_text = any(hasattr(part, "build_analyzer") for part in parts)
        self._categories = {
            str(column): set(known.tolist())
            for part in parts
            if hasattr(part, "categories_") and hasattr(part, "feature_names_in_")
            for column, known in zip(part.feature_names_in_, part.categories_, strict=True)
        }
        # An encoder that follows another step no longer knows its columns.
        lists = [known for part in parts for known in getattr(part, "categories_", ())]
        self._texts = {each for known in lists for each in known if isinstance(each, str)}
        # An array has no names, so the first case says which field goes where.
        self._field_order: list[str] = []
        self._class_labels: dict[str, str] = {}

    def details(self) -> dict[str, Any]:
        columns = {"columns": self._columns} if self._columns else {}
        return {"classes": self._class_labels, **columns}

    def identity(self) -> dict[str, Any]:
        return {"provider": "sklearn", "file": self.model_version, "labels": self._given_labels}

    def bind(self, decision: Decision) -> None:
        if decision.per_case:
            raise SettingError([], "its classes are fixed, so it cannot read a case's own options")
        labels = _class_labels(self._given_labels or self._classes, decision)
        if labels is None or len(labels) != len(self._classes):
            raise SettingError(
                [],
                f"its classes are {_listed(self._classes)}, but the decision's labels are "
                f"{_listed(decision.labels)}; give each class's label, in the classes' order: "
                f"--backend '{PREFIX}FILE#LABEL,LABEL'",
            )
        self._class_labels = dict(zip(self._classes, labels, strict=True))
        self._outputs = [labels.index(label) for label in decision.labels]

    def check_case(self, case: Case, decision: Decision) -> None:
        row = self._row(case.input)
        for column, value in zip(self._columns, row, strict=False):
            known = self._categories.get(column, ())
            # An encoder that ignores unknown values would drop the column without a word.
            if known and value not in known and str(value) in map(_class_name, known):
                cause = f"it was fitted on {column!r} as text; take that out of columns.numbers"
                if isinstance(value, str):
                    cause = f"{column!r} was not text when it was fitted; see columns.numbers"
                raise SettingError([], cause)

    def predict_batch(self, requests: Sequence[Request]) -> list[Prediction]:
        try:
            table = self._table([self._row(request.input) for request in requests])
            rows = self._estimator.predict_proba(table).tolist()
        except Exception as error:
            # The sender then splits the batch, so that one row does not fail the others.
            cause = error.cause if isinstance(error, SettingError) else describe_exception(error)
            raise BackendError("backend_error", cause) from error
        return [
            {
                label: row[self._outputs[position]]
                for label, position in zip(request.decision.labels, request.positions, strict=True)
            }
            for request, row in zip(requests, rows, strict=True)
        ]

    def _row(self, given: Input) -> Any:
        if self._columns or self._width:
            cells = self._cells(given)
            return list(map(self._as_fitted, self._columns or [""] * len(cells), cells))
        if isinstance(given, str) or not self._reads_text:
            return given
        if [type(value) for value in given.values()] != [str]:
            raise SettingError([], f"it reads one text, but the input has {_listed(list(given))}")
        return next(iter(given.values()))

    def _as_fitted(self, column: str, value: Any) -> Any:
        """A CSV has only texts and numbers, but pandas read truth values and gaps from it too."""
        if not isinstance(value, str):
            return nan if value is None else value
        known = self._categories.get(column)
        is_text = (self._reads_text or value in self._texts) if known is None else value in known
        return value if is_text else _AS_PANDAS_READS.get(value.lower(), value)

    def _cells(self, given: Input) -> list[Any]:
        width = len(self._columns) or self._width
        if isinstance(given, str):
            if width != 1:
                wanted = _listed(self._columns) or f"{width} columns"
                cause = f"it was fitted on {wanted}, but the input is one text; set columns.input"
                raise SettingError([], cause)
            return [given]
        self._field_order = self._field_order or self._columns or list(given)
        cells: list[Any] = []
        for name in self._field_order:
            if name not in given:
                raise SettingError([], f"the input has no {name!r}{suggest(name, given)}")
            is_vector = isinstance(given[name], list) and not self._columns
            cells += given[name] if is_vector else [given[name]]
        if len(cells) != width:
            cause = f"it was fitted on {width} columns, but the input has {len(cells)}"
            raise SettingError([], f"{cause}: {_listed(self._field_order)}")
        return cells

    def _table(self, rows: list[Any]) -> Any:
        if self._columns:
            try:
                import pandas
            except ImportError as error:
                raise SettingError([], f"a table {_EXTRA}") from error
            return pandas.DataFrame(rows, columns=self._columns)
        if self._width:
            import numpy

            has_text = any(isinstance(cell, str) for row in rows for cell in row)
            return numpy.array(rows, dtype=object if has_text else float)
        return rows


def _load(path: Path, reference: str) -> tuple[Any, str]:
    """The fitted model, and a digest of its file."""

    def refusal(cause: str) -> UserError:
        return UserError(f"--backend {reference}: {cause}")

    try:
        import joblib
    except ImportError as error:
        raise refusal(_EXTRA) from error
    if not path.is_file():
        raise refusal(f"there is no file {path}" if path.name else f"expected {PREFIX}FILE")
    search_working_folder()
    try:
        data = path.read_bytes()
        model = joblib.load(BytesIO(data))
    except (Exception, SystemExit) as error:
        cause = f"cannot be loaded as a joblib or pickle file: {describe_exception(error)}"
        if "__main__" in cause:
            cause += "; move that code from the training script to a module, and save it again"
        raise refusal(cause) from error
    kind = type(model).__name__
    if not hasattr(model, "predict_proba"):
        hint = "; wrap a classifier in CalibratedClassifierCV" if hasattr(model, "predict") else ""
        raise refusal(f"it holds a {kind}, which has no predict_proba{hint}")
    if not hasattr(model, "classes_"):
        raise refusal(f"the {kind} has not been fitted to classes")
    if getattr(model, "multilabel_", False) or getattr(model.classes_[0], "ndim", 0):
        raise refusal(f"the {kind} has several outputs, so it does not pick one label")
    return model, sha256(data).hexdigest()[:16]


def _parts(model: Any) -> Iterator[Any]:
    """The model and the fitted steps inside it."""
    yield model
    named = [*getattr(model, "steps", []), *getattr(model, "transformers_", [])]
    named += getattr(model, "transformer_list", [])
    inner = [entry[1] for entry in named]
    inner += [model.best_estimator_] if hasattr(model, "best_estimator_") else []
    inner += [each.estimator for each in getattr(model, "calibrated_classifiers_", [])[:1]]
    for part in inner:
        yield from _parts(part)


def _class_name(value: object) -> str:
    value = value.item() if hasattr(value, "item") else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _class_labels(classes: list[str], decision: Decision) -> list[str] | None:
    """The contract's label for each class, or None where that would be a guess."""
    labels = decision.labels
    by_name = {plain_label(label): label for label in labels} | {label: label for label in labels}
    by_truth = {_TRUTH.get(plain_label(label)): label for label in labels}
    if decision.type == "noul" and by_truth.keys() != {True, False}:
        by_truth = {True: labels[0], False: labels[1]}
    by_truth.pop(None, None)
    readings = [
        [by_name.get(name, by_name.get(plain_label(name), "")) for name in classes],
        [by_truth.get(_TRUTH.get(plain_label(name)), "") for name in classes],
    ]
    # Numbers may count the labels as listed or, as LabelEncoder does, in sorted order.
    counts = classes == [str(index) for index in range(len(labels))]
    if counts and (decision.type == "score" or list(labels) == sorted(labels)):
        readings.append(list(labels))
    return next((each for each in readings if sorted(each) == sorted(labels)), None)


def _listed(names: Sequence[str]) -> str:
    return shorten(", ".join(names), 300)
