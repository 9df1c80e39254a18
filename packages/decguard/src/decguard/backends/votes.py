"""Reads which option a written reply settles on. A reply that leaves doubt names none.

Thinking is set aside first. In what is left, a statement of the final answer outranks any other
statement of an answer, which outranks a name that merely opens or closes the reply. Of two
statements the later counts, but only a retraction overturns an answer under a heading or alone.
"""

import re
from collections.abc import Sequence

from decguard.backends.slots import AROUND_A_NAME, letter

_TAG = r"(?:\w{1,10}:)?(?:think|thinking|thoughts?|reason|reasoning|analysis|scratchpad)"
_THINKING = re.compile(
    rf"(?P<opens>[<\[◁]{_TAG}[>\]▷]|<\|begin_of_thought\|>|<\|channel\|?>(?:analysis|thought))"
    rf"|[<\[◁]/{_TAG}[>\]▷]|<\|end_of_thought\|>|<channel\|>|<\|channel\|>final|assistantfinal",
    re.IGNORECASE,
)
# Control tokens, Markdown and LaTeX, none of which changes what is said.
_MARKUP = re.compile(
    r"<\|\w{1,30}\|>|\\(?:text|textbf|mathbf|mathrm)\b|\\[()\[\]]|```\w{0,10}|[*`$]|(?<!\w)__|__(?!\w)"
)
_GAP = r"[\s:：=\"'“”(\[{>#–—-]{0,20}"
_NOUN = r"(?:answer|verdict|choice|decision|winner|selection|conclusion|judge?ment|label)"
_THING = r"(?:option|one|output|response)"
_IS = r"(?:\s{1,3}(?:is|would be|should be|must be)\b|[\"']?\s{0,3}[:：=\n–—-])"
_FINAL = re.compile(rf"(?i)(?:\bfinal[ _]{_NOUN}{_IS}?|\\boxed|<(?:final_)?{_NOUN}>){_GAP}")
_STATED = re.compile(
    rf"(?i)(?:\b{_NOUN}{_IS}|\b(?:correct|right|best|better|most \w{{1,20}}) {_THING}{_IS}"
    r"|^(?:I think(?: it(?:'s| is))?|it(?:'s| is))(?= \w{1,3}(?:\.?$| because))"
    rf"|\bI(?:'ll|'d| will| would)? (?:choose|pick|select|prefer|go with)|答案[是为]?){_GAP}"
)
_PRAISED = re.compile(
    r"(?i)[)\]]?\s{1,3}(?:is|fits) (?:clearly )?(?:the )?"
    rf"(?:correct|right|best|better|answer|winner)(?: {_NOUN}| {_THING}| fit)?"
    r"(?![ ,]{1,2}(?:but|though|yet)\b)"
    r"(?=\s{0,3}(?:$|[^\w\s]|\n|(?:than|because|since|as|overall|here|and|due)\b))"
)
_HEADING = re.compile(rf"(?i){_NOUN}[\"']?\s{{0,3}}[:：=]")
# Earlier in the sentence, these make a statement somebody else's, or that of another case.
_AT_A_DISTANCE = re.compile(
    r"(?i)(?:\b(?:otherwise|unlikely|doubt|had it|would have)\b"
    r"|\b(?:some|many) (?:\w+ )?(?:say|think)"
    r"|(?:n['’]t|\bnot) (?:think|believe|say|sure))[^.;!?\n]*$"
    r"|\b(?:worst|least \w+|(?:second|next)[ -]?\w*|popular|common|naive|initial|other)[ -]$"
)
_NOT_MEANT = re.compile(
    r"(?i)\b(?:if|whether|unless|suppose|not|nor|or|and|wrong|incorrect|tempting|maybe|perhaps)"
    r" (?:the |that the |option )?$"
)
_WOULD_BE = re.compile(r"(?i)(?:\w+ ){1,3}would be\b")
_ALTERNATIVE = re.compile(r"(?i)[)\]\"']{0,3}\s{0,3}(?:,? ?(?:or|and)\b|[/,&])\s{0,3}[(\[\"']{0,3}")
_RETRACTION = re.compile(
    r"(?i)\b(?:wait|hmm|actually|on second thought|correction|scratch that"
    r"|that(?:['’]s| is) wrong)\b"
)
_REJECTION = re.compile(r"(?i)\b(?:not|no|never|cannot|wrong|incorrect|worse|but|fails?)\b|n['’]t")
_REJECTED = re.compile(r"(?i)(?:is |does ?)?(?:no|not|n['’]t|wrong|incorrect)\b")
_NO_OPTION = re.compile(r"(?i:none|neither|both|either|unclear)\b|[A-Z][)}.\]]{0,3}$")
_REASON = re.compile(r"(?i)\b(?:because|since|as)\b")
_SEPARATOR = re.compile(r"[ \t]*(?:$|[\r\n.):\],\"–—-])")
# `A customer asks` and `I think` begin with a word, not with a letter.
_AS_A_WORD = re.compile(r"(?:[AIa] (?!(?:because|since|as|is|or|and)\b)|I['’])\w")
_WRAPPING = AROUND_A_NAME + "{}#>!,。“”–—-"


def is_thinking(reply: str) -> bool:
    """Whether the reply ends inside its thoughts."""
    marks = list(_THINKING.finditer(reply))
    return bool(marks and marks[-1]["opens"])


def read_vote(
    reply: str, labels: Sequence[str], names: Sequence[str] = (), *, cut_off: bool = False
) -> int | None:
    """The index of the option that a reply chooses, by its slot's name or by its label."""
    names = names or [letter(index) for index in range(len(labels))]
    return _VoteReader(_MARKUP.sub("", _spoken(reply)).strip(), labels, names).vote(cut_off)


def _spoken(reply: str) -> str:
    """Without the thoughts. A chat template may have opened them, so that only their end shows."""
    parts: list[str] = []
    start, is_open = 0, False
    for mark in _THINKING.finditer(reply):
        if not is_open:
            parts = [*parts, reply[start : mark.start()]] if mark["opens"] else []
        start, is_open = mark.end(), bool(mark["opens"])
    return "\n".join(parts if is_open else [*parts, reply[start:]])


def _bare(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).strip(_WRAPPING).casefold().split())


class _VoteReader:
    def __init__(self, text: str, labels: Sequence[str], names: Sequence[str]) -> None:
        self._text = text
        self._labels = [_bare(label) for label in labels]
        self._names = names
        # The longest first, or `1` would be found in `1.5`.
        order = sorted(range(len(names)), key=lambda index: -len(names[index]))
        spellings = "|".join(f"(?P<_{index}>{_spelling(names[index])})" for index in order)
        self._name = re.compile(
            rf"(?<![^\W_])(?i:(?:option|choice|letter|assistant) [(\[]?)?(?:{spellings})"
            r"(?![A-Za-z0-9]|\.[0-9]|['’]s)"
        )

    def vote(self, cut_off: bool) -> int | None:
        if (whole := self._only(self._text)) is not None:
            return whole
        for statements in (self._marked(), self._stated(_FINAL), self._outright()):
            if statements:
                start, end, vote = statements[-1]
                # A reply that was cut short may have gone on to another answer.
                is_open = cut_off and start > len("The correct ")
                return None if is_open or self._is_doubted(end, vote) else vote
        if cut_off:
            return self._opening(cut_off)
        lines = [line for line in self._text.splitlines() if line.strip(_WRAPPING)]
        if lines and (last := self._only(_without_lead(lines[-1]))) is not None:
            is_list = any(self._leading(line)[0] not in (None, last) for line in lines[:-1])
            is_bare = not self._leading(_without_lead(lines[-1]))[1].strip(_WRAPPING)
            if not is_list or (is_bare and all(self._only(line) is None for line in lines[:-1])):
                return last
        if praised := self._praised():
            return praised.pop() if len(praised) == 1 else None
        return self._opening(cut_off)

    def _only(self, text: str) -> int | None:
        """The option, if the text is its name, its label or both, and nothing more."""
        index, rest = self._leading(text)
        if index is not None and _bare(rest) in ("", self._labels[index]):
            return index
        bare = _bare(text)
        for known in ([_bare(name) for name in self._names], self._labels):
            if bare and known.count(bare) == 1:
                return known.index(bare)
        return None

    def _leading(self, text: str) -> tuple[int | None, str]:
        text = text.lstrip(_WRAPPING)
        match = self._name.match(text)
        return (_index(match), text[match.end() :]) if match else (None, "")

    def _marked(self) -> list[tuple[int, int, int | None]]:
        """A name such as `[[A]]` is written for no other purpose than to give the verdict."""
        return [
            (match.start(), match.end(), None if self._is_unmeant(start) else index)
            for match in self._name.finditer(self._text)
            if (name := self._names[index := _index(match)]).startswith(("[", "<"))
            and self._text.startswith(name, start := match.start() - name.find(match[0]))
        ]

    def _stated(self, lead: re.Pattern[str]) -> list[tuple[int, int, int | None]]:
        found: list[tuple[int, int, int | None]] = []
        for match in lead.finditer(self._text):
            if self._is_unmeant(match.start()):
                continue
            line = self._text[match.end() : match.end() + 500].partition("\n")[0]
            sentence = re.split(r"[.\"}<](?!\w)|<", line, maxsplit=1)[0]
            name = self._name.match(line)
            if (vote := self._only(sentence)) is not None:
                found.append((match.start(), match.end() + len(sentence), vote))
            elif name and not _AS_A_WORD.match(line):
                # A heading `Answer:` may be followed by the options, each with its own verdict.
                remark = self._remark(line[name.end() :], _index(name))
                if "\n" not in match[0] or not _REJECTED.match(remark):
                    found.append((match.start(), match.end() + name.end(), _index(name)))
            elif _NO_OPTION.match(line):
                found.append((match.start(), match.end(), None))
        return found

    def _outright(self) -> list[tuple[int, int, int | None]]:
        """The statements, less the remarks that follow an answer without taking it back."""
        found = self._stated(_STATED)
        given = [each for each in found if _HEADING.match(self._text, each[0])]
        first, _, rest = self._text.partition("\n")
        alone = self._only(first)
        if not given and found and alone is not None and not self._named_first(rest) - {alone}:
            given = [(0, len(first), alone)]
        if not given or _RETRACTION.search(self._text, given[-1][1]):
            return found
        start, end, vote = given[-1]
        # A later statement that is as flat as can be leaves it open which one is meant.
        rivals = (at for at, _, other in found if at > start and other != vote)
        is_open = any(not _WOULD_BE.match(self._text, at) for at in rivals)
        return [(start, end, None if is_open else vote)]

    def _named_first(self, text: str) -> set[int | None]:
        return {self._leading(line)[0] for line in text.splitlines()} - {None}

    def _praised(self) -> set[int]:
        return {
            _index(match)
            for match in self._name.finditer(self._text)
            if _PRAISED.match(self._text, match.end()) and not self._is_unmeant(match.start())
        }

    def _opening(self, cut_off: bool) -> int | None:
        index, rest = self._leading(self._text)
        if index is None or not _SEPARATOR.match(rest):
            return None
        if self._is_doubted(len(self._text) - len(rest), index):
            return None
        first, *others = rest.splitlines() or [""]
        remark = self._remark(first, index)
        if not first.strip(_WRAPPING):
            return None if any(self._only(line) not in (None, index) for line in others) else index
        if any(self._leading(line)[0] not in (None, index) for line in others):
            return None  # It goes through the options one by one.
        if not remark or _REASON.match(remark) or self._labels[index].startswith(remark):
            return index
        claim = _REASON.split(first, maxsplit=1)[0]
        is_clear = not _REJECTION.search(_REASON.split(remark)[0]) and self._named(claim) <= {index}
        return index if is_clear and not cut_off else None

    def _remark(self, text: str, index: int) -> str:
        """What is said after a name, other than the option's label."""
        return _bare(text).removeprefix(self._labels[index]).strip(_WRAPPING)

    def _is_unmeant(self, start: int) -> bool:
        before = self._text[max(0, start - 60) : start].rstrip("(\"'")
        return bool(_NOT_MEANT.search(before) or _AT_A_DISTANCE.search(before))

    def _is_doubted(self, end: int, vote: int | None) -> bool:
        """Whether what follows offers another option too, or takes the answer back."""
        rest = self._text[end:]
        beside = _bare(rest[:500].partition("\n")[0])
        is_label = beside in self._labels and beside not in map(_bare, self._names)
        if beside and is_label and vote is not None and beside != self._labels[vote]:
            return True  # One option's name with another's text.
        if (joint := _ALTERNATIVE.match(rest)) and self._name.match(rest, joint.end()):
            return bool(self._named(rest[: joint.end() + 200]) - {vote})
        retraction = _RETRACTION.search(rest)
        return bool(retraction and self._named(rest[retraction.end() :]) - {vote})

    def _named(self, text: str) -> set[int]:
        found = self._name.finditer(text)
        return {_index(match) for match in found if not _AS_A_WORD.match(text, match.start())}


def _spelling(name: str) -> str:
    """Without its outer brackets. Case counts only in a letter, since `a` is also a word."""
    core = _MARKUP.sub("", name).strip(_WRAPPING) or name
    return re.escape(core) if len(core) <= 2 else f"(?i:{re.escape(core)})"


def _without_lead(line: str) -> str:
    """The end of the line, if it draws a conclusion: `... So, B.`"""
    return re.split(r"(?i)\b(?:so|therefore|thus|hence)\b,?(?: it(?:'s| is))?", line)[-1]


def _index(match: re.Match[str]) -> int:
    return int(str(match.lastgroup)[1:])
