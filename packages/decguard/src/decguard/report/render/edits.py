"""Shows what a transformation changed, with a little of its context."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from decguard.decision import Decision, Input, Presentation, input_text, short_option
from decguard.judging.records import CaseResult, Core, Pair, Reduced
from decguard.properties.base import AnyProperty, Skip
from decguard.properties.edits import Replacement, Textual, differences
from decguard.properties.fields import FieldValues, Monotonic
from decguard.report.causes import Failure
from decguard.report.schema import Example
from fuzzcore.render.view import DiffLine, Span
from fuzzcore.text import plural, shorten, visible

_LINE_WIDTH = 84
_CONTEXT = 32
_LONGEST_CORE_SHOWN = 240
_MOST_EDITS = 4
_MOST_OPTIONS = 12
_OPTION_WIDTH = 60


def preview(content: Input, width: int = 70) -> str:
    """The start of an input that was not edited."""
    return shorten(visible(" ".join(input_text(content)[: 20 * width].split())), width)


def failure_diff(
    failure: Failure, source: AnyProperty | None, decision: Decision
) -> list[DiffLine]:
    """The smallest form of a failure against its case, or its core against the core's original."""
    if core := failure.core:
        lines = _core_diff(failure, core, decision)
        if isinstance(source, Monotonic | FieldValues) and core.original != failure.case.input:
            lines += [DiffLine(" ", [Span("the whole record:")])]
            lines += _record_lines(failure.case.input)
        return lines
    original, sent = failure.case.input, failure.smallest
    unedited = DiffLine(" ", [Span(preview(original, _LINE_WIDTH))])
    labels = failure.case.labels(decision)
    if decision.per_case and (edited := _option_edits(sent.presentation)):
        return [unedited, *edited]
    if sent.presentation is not None:
        changed = _changed_places(sent.presentation, labels)
        before = _option_spans(labels, changed)
        after = _option_spans([shown for shown, _ in sent.presentation], changed)
        return [unedited, DiffLine("-", before), DiffLine("+", after)]
    if sent.prompt_format is not None:
        return [unedited, DiffLine("+", [Span("prompt format "), Span(sent.prompt_format, True)])]
    if input_text(sent.input) == input_text(original):
        return [unedited]
    try:
        if isinstance(source, Textual):
            text = source.text_of(original)
            edits = _diff(text, list(source.replacements(text, source.load_steps(sent.steps))))
            return [*_record_lines(original, without=source.text_field), *edits]
    except (ValueError, LookupError, Skip):
        pass  # The stored inputs still tell what changed.
    if changed_fields := _field_edits(original, sent.input):
        return [*_record_lines(original), *changed_fields]
    return input_diff(original, sent.input)


def _core_diff(failure: Failure, core: Core, decision: Decision) -> list[DiffLine]:
    if isinstance(core.original, str) and core.presentation is None and not core.prompt_format:
        whole = len(core.original) <= _LONGEST_CORE_SHOWN
        found = list(differences(core.original, str(core.transformed)))
        return _diff(core.original, found, _LONGEST_CORE_SHOWN if whole else _CONTEXT)
    case = failure.case.cut_to(core.original, core.options, failure.pair.id)
    pair = replace(
        failure.pair, input=core.transformed, presentation=core.presentation, reduced=None
    )
    cut = Failure(CaseResult.of(case, core.original_result), pair, failure.harm)
    return failure_diff(cut, None, decision)


def _record_lines(record: Input, without: str | None = None) -> list[DiffLine]:
    """Every field of an object input, as many to a line as fit."""
    lines: list[str] = []
    for key, value in () if isinstance(record, str) else record.items():
        if key == without:
            continue
        field = f"{preview(key, _CONTEXT)}: {_value(value)}"
        if lines and len(lines[-1]) + len(field) < _LINE_WIDTH:
            lines[-1] += f" · {field}"
        else:
            lines.append(field)
    return [DiffLine(" ", [Span(line)]) for line in lines]


def _field_edits(original: Input, sent: Input) -> list[DiffLine]:
    """The old and new value of each field that was set. A long text is better shown by its diff."""
    if isinstance(original, str) or isinstance(sent, str) or list(original) != list(sent):
        return []
    changes = [(key, old, sent[key]) for key, old in original.items() if old != sent[key]]
    if any(len(str(value)) > _OPTION_WIDTH for _, *values in changes for value in values):
        return []
    return [
        line
        for key, old, new in changes
        for line in (
            DiffLine("-", [Span(f"{visible(key)}: "), Span(_value(old), True)]),
            DiffLine("+", [Span(f"{visible(key)}: "), Span(_value(new), True)]),
        )
    ]


def _value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return shorten(visible(json.dumps(value, ensure_ascii=False)), _OPTION_WIDTH + 2)


def input_diff(original: Input, sent: Input) -> list[DiffLine]:
    before = input_text(original)
    return _diff(before, list(differences(before, input_text(sent))))


def describe_request(original: Input, sent: Pair | Reduced | Example, labels: Sequence[str]) -> str:
    """One line on what a backend received. In a long input it shows the part that was edited."""
    is_long = any(len(label) > _OPTION_WIDTH for label in labels)
    if is_long and (edited := _option_edits(sent.presentation)):
        return " · ".join(line.text for line in edited if line.sign == "+")
    if sent.presentation is not None:
        changed = _changed_places(sent.presentation, labels)
        spans = _option_spans([shown for shown, _ in sent.presentation], changed)
        return f"{''.join(span.text for span in spans)} · {preview(sent.input)}"
    if sent.prompt_format is not None:
        return f"prompt format {visible(sent.prompt_format)} · {preview(sent.input)}"
    if input_text(sent.input) == input_text(original):
        return preview(sent.input)
    return input_diff(original, sent.input)[-1].text


def _option_edits(presentation: Presentation | None) -> list[DiffLine]:
    """The first few options whose text was edited, each after its place."""
    places = enumerate(presentation or (), 1)
    edited = [(place, shown, label) for place, (shown, label) in places if shown != label]
    return [
        DiffLine(line.sign, [Span(f"option {place}: "), *line.spans])
        for place, shown, label in edited[:_MOST_EDITS]
        for line in input_diff(label, shown)
    ]


def _changed_places(presentation: Presentation, labels: Sequence[str]) -> set[int]:
    places = enumerate(zip(presentation, labels, strict=False))
    return {place for place, ((shown, _), label) in places if shown != label}


def _option_spans(shown: Sequence[str], changed: set[int]) -> list[Span]:
    """Of a long list, only the first few places that changed."""
    kept = range(len(shown)) if len(shown) <= _MOST_OPTIONS else sorted(changed)[:_MOST_EDITS]
    spans = []
    for is_kept, run in groupby(range(len(shown)), key=lambda place: place in kept):
        places = list(run)
        if is_kept:
            spans += [Span(_option(shown[at], shown), at in changed) for at in places]
        else:
            spans.append(Span(f"… {len(places)} more"))
    between = Span(" | " if any("," in span.text for span in spans) else ", ")
    separated = [part for span in spans for part in (between, span)][1:]
    return [Span("options ["), *separated, Span("]")]


def _option(text: str, among: Sequence[str]) -> str:
    return visible(short_option(text, among, _OPTION_WIDTH))


def _diff(text: str, replacements: Sequence[Replacement], room: int = _CONTEXT) -> list[DiffLine]:
    """The line before, unless nothing was taken from it, and the line after."""
    edits = list(_joined(text, replacements))
    old: list[Span] = []
    new: list[Span] = []
    copied = 0
    for start, end, added in edits[:_MOST_EDITS]:
        context = Span(_context(text[copied:start], room, after_edit=bool(new), before_edit=True))
        old += [context, Span(_spelt_out(text[start:end]), True)]
        new += [context, Span(_spelt_out(added), True)]
        copied = end
    ending = [Span(_context(text[copied:], room, after_edit=True, before_edit=False))]
    if len(edits) > _MOST_EDITS:
        ending = [Span(f" … and {plural(len(edits) - _MOST_EDITS, 'more edit')}")]
    before, after = ([span for span in (*line, *ending) if span.text] for line in (old, new))
    lines = [DiffLine("-", before), DiffLine("+", after)]
    return lines if any(span.marked for span in before) else lines[1:]


def _joined(text: str, replacements: Iterable[Replacement]) -> Iterator[Replacement]:
    """Edits of words that only a space keeps apart read better as one."""
    held: Replacement | None = None
    for start, end, added in replacements:
        if held and text[held[1] : start] in ("", " ") and held[2].strip() and added.strip():
            held = held[0], end, held[2] + text[held[1] : start] + added
            continue
        if held:
            yield held
        held = start, end, added
    if held:
        yield held


def _context(stretch: str, room: int, *, after_edit: bool, before_edit: bool) -> str:
    """Unedited text, cut to what is next to an edit."""
    head = stretch[:room] if after_edit else ""
    tail = stretch[-room:] if before_edit else ""
    return visible(stretch if len(stretch) <= len(head + tail) + _CONTEXT else f"{head}…{tail}")


def _spelt_out(edit: str) -> str:
    """An edit with the characters that the eye would miss made visible."""
    if len(edit) > _LINE_WIDTH:
        edit = f"{edit[: _LINE_WIDTH // 2]}…{edit[-_LINE_WIDTH // 2 :]}"
    decomposed = unicodedata.normalize("NFC", edit) != edit
    hidden = ("Zs", "Cf", "Mn") if decomposed else ("Zs", "Cf")
    if not any(character.isalnum() for character in edit):
        edit = edit.replace(" ", "␣")
    escapes = {
        ord(character): ascii(character)[1:-1]
        for character in edit
        if unicodedata.category(character) in hidden
    }
    return visible(edit.translate(escapes))
