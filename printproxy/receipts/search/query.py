"""What a person typed, as an FTS5 expression. None of it is ever read as FTS5 syntax."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from printproxy.archive.ledger.job import State
from printproxy.receipts.search.words import labels, terms, terms_of_chunk
from printproxy.system.errors import UsageError
from printproxy.system.period import Period

MAX_CHARACTERS, SHORTEST_BEGINNING = 500, 3
_PIECE = re.compile(r'["“”„«»]([^"“”„«»]*)["“”«»]|([^\s"“”„«»]+)')


@dataclass(frozen=True)
class Query:
    words: str = ""
    period: Period = field(default_factory=Period)
    archives: Sequence[str] = ()  # with none, all
    state: State | None = None
    with_drawer_openings: bool = False  # those without a receipt, unless there are words


@dataclass(frozen=True)
class Phrase:
    """Terms that must follow each other."""

    terms: tuple[str, ...]
    open_ended: bool = False  # the last may be the beginning of a longer one
    label: str | None = None  # one indexed term that stands for them all

    @property
    def expression(self) -> str:
        return f'"{self.label or " ".join(self.terms)}"' + "*" * self.open_ended

    def spans(self, line: list[str]) -> Iterator[range]:
        """Where it stands among a line's terms."""
        if self.label:
            yield from (range(a, b + 1) for a, b, label in labels(line) if label == self.label)
            return
        *first, last = self.terms
        for end, term in enumerate(line[len(first) :], len(first)):
            fits = term.startswith(last) if self.open_ended else term == last
            if fits and line[end - len(first) : end] == first:
                yield range(end - len(first), end + 1)


def phrases(words: str, is_known: Callable[[str], bool]) -> list[Phrase]:
    """`is_known` says whether any receipt has a term, which settles what was meant."""
    if len(words) > MAX_CHARACTERS:
        raise UsageError(f"a search can have {MAX_CHARACTERS} characters at most")
    found: list[Phrase] = []
    loose: list[Phrase] = []
    for quoted, bare in _PIECE.findall(words):
        if not (typed := tuple(terms(quoted or bare))):
            continue
        if quoted or bare.endswith("*"):
            found += [*_as_meant(loose, is_known), Phrase(typed, open_ended=bool(bare))]
            loose = []
        else:
            loose.append(Phrase(typed))
    found += _as_meant(loose, is_known)
    if words.strip() and not found:
        raise UsageError(f"{words!r} has no letter or digit to search for")
    return found


def _as_meant(loose: list[Phrase], is_known: Callable[[str], bool]) -> list[Phrase]:
    """`table 2` means that table, not any table that ordered two of something."""
    meant: list[Phrase | None] = list(loose)
    single = [phrase.terms[0] if len(phrase.terms) == 1 else "" for phrase in loose]
    for start, end, label in labels(single):
        if _heads_numbers(single[start], label, is_known):
            joined = Phrase(tuple(single[start : end + 1]), label=label)
            meant[start : end + 1] = [joined, *[None] * (end - start)]
    return [_widened(phrase, is_known) for phrase in meant if phrase]


def _heads_numbers(word: str, label: str, is_known: Callable[[str], bool]) -> bool:
    return is_known(label) or all(is_known(f"{word}_{number}") for number in (1, 2, 3))


def _widened(phrase: Phrase, is_known: Callable[[str], bool]) -> Phrase:
    """A word or a long number that no receipt has is taken for the beginning of one."""
    last = phrase.terms[-1]
    could_begin = len(last) >= SHORTEST_BEGINNING * (1 + last.isdigit()) and (
        last.isalpha() or last.isdigit()
    )
    if could_begin and not phrase.label and not is_known(last):
        return replace(phrase, open_ended=True)
    return phrase


def marked_lines(text: str, wanted: list[Phrase]) -> Iterator[list[tuple[str, bool]]]:
    """The lines that hold something wanted, as their words with whether each is part of it."""
    for line in text.splitlines():
        chunks = line.split()
        owners = [n for n, chunk in enumerate(chunks) for _ in terms_of_chunk(chunk)]
        found = terms(line)
        marks = {owners[at] for phrase in wanted for span in phrase.spans(found) for at in span}
        if marks:
            yield [(chunk, n in marks) for n, chunk in enumerate(chunks)]
