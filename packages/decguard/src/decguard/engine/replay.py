"""Sends stored failures again, exactly as stored, and judges them by the recorded limits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, starmap
from pathlib import Path
from typing import Literal

from decguard.backends.base import Backend
from decguard.calls import Caller
from decguard.contract.load import Contract, load_contract
from decguard.decision import Answer, CallError, Query
from decguard.engine.examiner import Examiner, Trial
from decguard.engine.run import backend_info, calls_info
from decguard.judging.comparison import Judge
from decguard.judging.facts import PropertyRun
from decguard.judging.records import CaseResult, Pair, Reduced
from decguard.judging.statistics import z_threshold
from decguard.judging.tally import make_judges
from decguard.properties.base import AnyProperty, Skip
from decguard.properties.registry import type_of
from decguard.properties.spelling import MOST_WORD_EDITS
from decguard.report.causes import properties_of
from decguard.report.schema import Example, Outcomes, Replay, ReplayOutcome, Report
from fuzzcore.errors import UserError
from fuzzcore.events import Listener, Progress, ignore
from fuzzcore.reports.records import exit_code_of
from fuzzcore.text import plural, suggest

_WINDOW_CALLS = 3072
_MOST_IDS_SEARCHED = 2000


def recorded_contract(report: Report, source: Path) -> Contract:
    """The contract that the report names: as seen from here, or else from the report's folder."""
    recorded = report.contract.path or ""
    places = [Path(recorded), source.parent / recorded, source.parent / Path(recorded).name]
    found = [place for place in dict.fromkeys(places) if place.is_file()]
    if not found:
        raise UserError(f"{source}: its contract {recorded} is not here; name it with --contract")
    # Another project's contract of the same name may lie in the working folder.
    for place in found:
        try:
            if not _has_changed(contract := load_contract(place), report):
                return contract
        except UserError:
            continue
    return load_contract(found[0])


def _has_changed(contract: Contract, report: Report) -> bool:
    config = report.properties.config if report.properties else None
    return report.contract.hash not in (contract.hash(), contract.hash(defaults_from=config))


def choose_pairs(report: Report, source: Path, ids: Sequence[str]) -> tuple[Iterable[Pair], int]:
    """The pairs with these ids, or else every failure; and how many they are."""
    if report.properties is None:
        raise UserError(f"{source}: has no property results to replay; it is from `decguard test`")
    pairs = report.properties.pairs
    if not ids:
        return pairs.failing(), pairs.count_failing()
    names, wanted = {each.partition("/")[0] for each in ids}, dict.fromkeys(ids)
    found = {pair.id: pair for name in names for pair in pairs.of(name) if pair.id in wanted}
    for each in wanted:
        if each not in found:
            near = [pair.id for pair in islice(pairs, _MOST_IDS_SEARCHED)]
            hint = suggest(each, near) or "; an id has the form PROPERTY/CASE/N"
            raise UserError(f"--id {each}: {source} has no such transformed case{hint}")
    return [found[each] for each in wanted], len(wanted)


def replay_pairs(
    report: Report,
    source: Path,
    chosen: tuple[Iterable[Pair], int],
    contract: Contract,
    caller: Caller,
    listener: Listener = ignore,
) -> Replay:
    assert report.properties is not None
    pairs, total = chosen
    replayer = _Replayer(report, _with_threshold_for(report.properties, total), caller)
    outcomes = Outcomes()
    reproduced = 0
    unjudged: list[CallError] = []
    for window in replayer.windows(pairs):
        for outcome in replayer.replay(window):
            outcomes.append(outcome)
            reproduced += outcome.reproduced
            unjudged += [outcome.original_error] if outcome.original_error else []
        listener(Progress("replaying", len(outcomes), total, reproduced))
    notices = [_describe_unjudged(unjudged)] if unjudged else []
    if unjudged and not reproduced:
        raise UserError(notices[0])
    status: Literal["pass", "fail"] = "fail" if reproduced else "pass"
    return Replay(
        source=str(source),
        contract_path=str(contract.path),
        contract_hash=contract.hash(),
        contract_changed=_has_changed(contract, report),
        labels=contract.decision.labels,
        backend=backend_info(caller.backend, contract.decision),
        calls=calls_info(caller.counts),
        status=status,
        exit_code=exit_code_of(status),
        n_reproduced=reproduced,
        notices=notices,
        outcomes=outcomes,
    )


def _with_threshold_for(run: PropertyRun, pairs: int) -> PropertyRun:
    """Fewer pairs give noise fewer chances. The whole run's threshold would call some mended."""
    if run.repeats is None:
        return run
    # A pair is sent whole and shrunk.
    threshold = min(run.repeats.z_threshold, z_threshold(2 * pairs))
    repeats = run.repeats.model_copy(update={"z_threshold": threshold})
    return run.model_copy(update={"repeats": repeats})


def _describe_unjudged(errors: list[CallError]) -> str:
    return (
        f"{plural(len(errors), 'failure')} could not be judged, as the original got no answer; "
        f"first error: {errors[0]}"
    )


class _Replayer:
    def __init__(self, report: Report, run: PropertyRun, caller: Caller) -> None:
        self._results = report.results
        self._run = run
        self._backend = caller.backend
        self._decision = caller.decision
        self._examiner = Examiner(caller, run.repeats)
        types = starmap(type_of, run.config.items())
        formats = caller.backend.prompt_formats if "prompt_format" in types else ()
        self._properties = properties_of(report, run, formats)
        # The limits are the recorded ones, but the rounding is that of whoever answers now.
        rounding = {"rounding_noise": caller.backend.rounding_noise}
        now = report.model_copy(update={"backend": report.backend.model_copy(update=rounding)})
        self._judges = make_judges(now, run, run.relations())

    def windows(self, pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
        remaining = iter(pairs)
        size = max(1, _WINDOW_CALLS // (3 * self._run.fuzz.repeats))
        while window := list(islice(remaining, size)):
            yield window

    def replay(self, pairs: list[Pair]) -> Iterator[ReplayOutcome]:
        cases = {pair.case_id: self._results.get(pair.case_id) for pair in pairs}
        originals = {
            key: Query.of(case.as_case(), self._decision, "replay") for key, case in cases.items()
        }
        asked = self._examiner.ask(list(originals.values()), "original")
        answers = dict(zip(originals, asked, strict=True))
        trials: dict[str, list[Trial]] = {}
        for pair in pairs:
            _require_prompt_format(pair, self._backend)
            if isinstance(before := answers[pair.case_id], Answer):
                expected = cases[pair.case_id].expected
                judge = self._judges[pair.property].for_pair(expected, pair.presentation)
                trials[pair.id] = _trials(pair, judge, originals[pair.case_id], before)
        self._examiner.examine([trial for each in trials.values() for trial in each], "replay")
        cores = self._replay_cores([pair for pair in pairs if pair.id in trials])
        for pair in pairs:
            case, each = cases[pair.case_id], self._properties.get(pair.property)
            regenerated = _regenerates(each, case, pair, self._run.seed)
            examples = list(map(_example, _forms(pair), trials.get(pair.id, [])))
            examples += cores.get(pair.id, [])
            yield _outcome(case, pair, regenerated, answers[case.case_id], examples)

    def _replay_cores(self, pairs: list[Pair]) -> dict[str, list[Example]]:
        """A core whose own original now gets no answer shows nothing, and is left out."""
        cut = [(pair, core) for pair in pairs if (core := self._run.cores.get(pair.id))]
        cases = [
            self._results.get(pair.case_id).cut_to(core.original, core.options, pair.id)
            for pair, core in cut
        ]
        originals = [Query.of(case, self._decision, "replay") for case in cases]
        answers = self._examiner.ask(originals, "core")
        trials = []
        for (pair, core), original, before in zip(cut, originals, answers, strict=True):
            if isinstance(before, Answer):
                twin = original.variant(f"{original.id}/twin", core, "replay")
                expected = self._results.get(pair.case_id).expected
                judge = self._judges[pair.property].for_pair(expected, core.presentation)
                trials.append((pair, Trial(twin, judge, original, before)))
        self._examiner.examine([trial for _, trial in trials], "core/twin")
        return {pair.id: [_core_example(pair, trial)] for pair, trial in trials}


def _require_prompt_format(pair: Pair, backend: Backend) -> None:
    """A backend without the format would get the original twice, and seem to be mended."""
    if pair.prompt_format is not None and pair.prompt_format not in backend.prompt_formats:
        raise UserError(
            f"{pair.id}: backend {backend.name!r} has no prompt format {pair.prompt_format!r}; "
            "choose other failures with --id"
        )


def _forms(pair: Pair) -> list[Pair | Reduced]:
    return [pair, pair.reduced] if pair.reduced else [pair]


def _trials(pair: Pair, judge: Judge, original: Query, before: Answer) -> list[Trial]:
    queries = [original.variant(pair.id, form, "replay") for form in _forms(pair)]
    return [Trial(query, judge, original, before) for query in queries]


def _regenerates(each: AnyProperty | None, case: CaseResult, pair: Pair, seed: int) -> bool | None:
    if each is None or not each.seeded:
        return None
    each = each.for_case(case.as_case())
    # A search draws on many seeds.
    seed = pair.provenance.get("seed", seed)
    try:
        samples = each.transformations(case.as_case(), seed)
    except Skip:
        return False
    if not 0 <= pair.sample < len(samples):
        return False
    sample = samples[pair.sample]
    drawn = each.dump_steps(sample.steps), sample.input, sample.presentation
    if len(pair.steps) > MOST_WORD_EDITS:  # An earlier release stored a step for every word.
        return drawn[1:] == (pair.input, pair.presentation)
    return drawn == (pair.steps, pair.input, pair.presentation)


def _outcome(
    case: CaseResult,
    pair: Pair,
    regenerated: bool | None,
    original: Answer | CallError,
    examples: list[Example],
) -> ReplayOutcome:
    return ReplayOutcome(
        id=pair.id,
        property=pair.property,
        case_id=pair.case_id,
        input=case.input,
        regenerated=regenerated,
        original=original if isinstance(original, Answer) else None,
        original_error=original if isinstance(original, CallError) else None,
        examples=examples,
        reproduced=any(example.reproduced for example in examples),
    )


def _core_example(pair: Pair, trial: Trial) -> Example:
    return replace(
        _example(pair.reduced or pair, trial),
        kind="core",
        input=trial.query.input,
        presentation=trial.query.presentation,
        original=trial.original.input,
        labels=tuple(trial.before.probabilities),
    )


def _example(form: Pair | Reduced, trial: Trial) -> Example:
    return Example(
        kind="transformed" if isinstance(form, Pair) else "reduced",
        input=form.input,
        presentation=form.presentation,
        stored_violations=form.violations,
        stored_error=form.error if isinstance(form, Pair) else None,
        result=trial.result,
        error=trial.error,
        comparison=trial.comparison,
        violations=trial.violations,
        # No answer to a transformation fails its property too.
        reproduced=bool(trial.violations or trial.error),
        prompt_format=form.prompt_format,
        confirmation=trial.confirmation,
    )
