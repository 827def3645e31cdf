"""One contrast in several sessions, each taken alone."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil

from nissl import output
from nissl.data.dataset import Dataset
from nissl.data.sessions.notes import gathered
from nissl.data.sessions.nwb.session import Session
from nissl.errors import InputError
from nissl.files.listing import is_placeholder
from nissl.findings import Exclusion, Preview, added_up
from nissl.parameters import ALL_SESSIONS, TrialContrast
from nissl.phrases import counted, left_out, listed
from nissl.spikes.aligned import AFTER_DOWNLOAD, NWB_PARTS, Aligned, align, record_choice
from nissl.spikes.conditions import Conditions
from nissl.stats import (
    MIN_ANIMALS,
    MIN_PER_CLASS,
    Decoding,
    Null,
    SessionScore,
    screen_confounds,
    sequence_null,
)

_UNNAMED = "unnamed"


@dataclass
class _Usable:
    """What is kept of a session once its spikes are let go."""

    name: str
    animal: str
    groups: list[str]
    units: int
    window: str
    downloaded: bool
    exclusions: list[Exclusion]
    notes: list[str]
    caveats: list[str]


@dataclass
class Several:
    """Several sessions. `preview` or `score` fills `usable` and `unusable`, with one session in memory at a time."""

    sessions: list[Session]
    contrast: TrialContrast
    usable: list[_Usable] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)

    @property
    def groups(self) -> list[str]:
        return self.usable[0].groups

    @property
    def window(self) -> str:
        windows = dict.fromkeys(each.window for each in self.usable)
        return self.usable[0].window if len(windows) == 1 else self.usable[0].window.split(", typically")[0]

    def preview(self, title: str, method: str, pace: float) -> Preview:
        pointers = [each for each in self.sessions if is_placeholder(each.path)]
        present = [each for each in self.sessions if not is_placeholder(each.path)]
        seconds = sum(aligned.seconds(pace) for _, aligned, _ in self._each(present, planning=True))
        animals = len({each.animal for each in self.usable})
        units = "–".join(dict.fromkeys(str(end(each.units for each in self.usable)) for end in (min, max)))
        details = [
            f"{' vs '.join(self.groups)}; {counted(len(self.usable), 'session')} of "
            f"{counted(animals, 'animal')}; units per session: {units}",
            f"Window: {self.window}",
            left_out(self._exclusions()),
            *self._reasons(),
            f"Not downloaded yet, and used if they fit: {counted(len(pointers), 'more session')}"
            if pointers
            else "",
            "" if all(each.downloaded for each in self.usable) else AFTER_DOWNLOAD,
            f"{method}; each session alone, then averaged within animal",
            "Sign-flip test across animals"
            if animals + len(pointers) >= MIN_ANIMALS
            else f"No test across animals: that needs at least {MIN_ANIMALS}",
        ]
        files = [file for each in self.sessions if _may_have_spikes(each) for file in each.files]
        return Preview(
            title=title,
            unit="animal",
            details=list(filter(None, details)),
            files=files,
            parts=NWB_PARTS,
            seconds=ceil(seconds * len(self.sessions) / len(present)),
        )

    def score(self, decode: Callable[[str, Aligned, Null], Decoding]) -> list[SessionScore]:
        """Decode each usable session, which `decode` gets by name, and screen its trials for confounds."""
        scores = {}
        for usable, aligned, null in self._each(self.sessions, planning=False):
            screen = screen_confounds(aligned.metadata(), aligned.trials.labels)
            usable.caveats += [
                f"The group can be read off {each.name} alone."
                if each.gives_away
                else f"The groups differ in {each.name}."
                for each in screen.confounds
            ]
            baseline = screen.baseline.balanced_accuracy if screen.baseline else None
            scores[usable.name] = SessionScore(
                usable.name, usable.animal, usable.units, decode(usable.name, aligned, null), baseline
            )
        return [scores[each.name] for each in self.usable]

    def report(self) -> None:
        output.record_exclusions(self._exclusions())
        for line in self._reasons():
            output.caveat(line)
        if self.usable[0].animal == _UNNAMED:
            output.caveat("The files name no subject, so all sessions count as one animal's.")
        for line in gathered({each.name: each.caveats for each in self.usable}):
            output.caveat(line)
        units = [each.units for each in self.usable]
        animals = counted(len({each.animal for each in self.usable}), "animal")
        output.method(
            "data",
            f"{counted(len(units), 'session')} of {animals} were analysed, with "
            f"{counted(sum(units), 'sorted unit')} in all ({min(units):,} to {max(units):,} in each). Trials "
            f"were grouped by {self.contrast.target} into {listed(self.groups, most=20)}, and a session "
            f"needed {MIN_PER_CLASS} of each.",
        )
        record_choice(self.contrast, self.window)
        for line in gathered({each.name: each.notes for each in self.usable}):
            output.note(line)

    def _each(self, sessions: list[Session], planning: bool) -> Iterator[tuple[_Usable, Aligned, Null]]:
        self.usable, self.unusable = [], {}
        seen: dict[bytes, str] = {}
        conditions = Conditions(self.contrast)
        for done, shared in enumerate(sessions):
            output.progress(done / len(sessions), f"Session {done + 1} of {len(sessions)}")
            session = shared.unread()  # A copy, so that its spikes are let go afterwards.
            try:
                aligned = align(session, conditions.fitted(session), planning=planning)
                trials = aligned.trials.require(MIN_PER_CLASS, groups=2)
            except InputError as error:
                self.unusable[session.name] = str(error)
                continue
            null = sequence_null(trials.labels, self.contrast.permutations)
            content = hashlib.sha256(aligned.starts.tobytes() + aligned.rates().tobytes()).digest()
            if not len(null.orders):
                self.unusable[session.name] = f"{trials.target} comes in a few long blocks, like drift."
            elif aligned.downloaded and seen.setdefault(content, session.name) != session.name:
                self.unusable[session.name] = f"It is a duplicate of {seen[content]}."
            else:
                self.usable.append(_kept(session, aligned))
                yield self.usable[-1], aligned, null
        conditions.require_known()
        self._keep_comparable()

    def _keep_comparable(self) -> None:
        """Drop the sessions that name no animal while others do, or whose groups differ from the usual ones."""
        if not self.usable:
            raise InputError(" ".join(["No session can be used.", *self._reasons()[:3]]))
        if any(each.animal != _UNNAMED for each in self.usable):
            self._drop(lambda each: each.animal == _UNNAMED, "It names no subject.")
        usual = Counter(frozenset(each.groups) for each in self.usable).most_common(1)[0][0]
        self._drop(lambda each: set(each.groups) != usual, f"Its groups are not {listed(sorted(usual))}.")

    def _drop(self, unfit: Callable[[_Usable], bool], reason: str) -> None:
        self.unusable |= {each.name: reason for each in self.usable if unfit(each)}
        self.usable = [each for each in self.usable if not unfit(each)]

    def _exclusions(self) -> list[Exclusion]:
        within = [lost.within(each.name) for each in self.usable for lost in each.exclusions]
        return added_up([Exclusion.of(self.unusable, "session", "not usable for this question"), *within])

    def _reasons(self) -> list[str]:
        notes = {
            each.name: [f"Left out. {self.unusable[each.name]}"] if each.name in self.unusable else []
            for each in self.sessions
        }
        return gathered(notes)


def select_sessions(data: Dataset, contrast: TrialContrast) -> Several | None:
    """Return the sessions that "all" or a subject's id stands for. None where one session is meant."""
    name = contrast.session.casefold()
    if not name or any(each.name == contrast.session for each in data.sessions):
        return None
    if name == ALL_SESSIONS and data.sessions:
        return Several(data.sessions, contrast)
    own = [each for each in data.sessions if _subject(each).casefold() in (name, name.removeprefix("sub-"))]
    # One session is analysed as such, provided that its file can be found by this id.
    fitting = [each for each in data.sessions if name in each.name.casefold()]
    return Several(own, contrast) if len(own) > 1 or (own and fitting != own) else None


def _subject(session: Session) -> str:
    try:
        return session.contents.subject
    except InputError:
        # A file that cannot be read yet still counts, if its folder says whose it is.
        return next((part[4:] for part in session.name.split("/")[:-1] if part.startswith("sub-")), "")


def _may_have_spikes(session: Session) -> bool:
    try:
        return session.contents.spike_count is not None
    except InputError:
        return True


def _kept(session: Session, aligned: Aligned) -> _Usable:
    return _Usable(
        name=session.name,
        animal=session.contents.subject or _UNNAMED,
        groups=aligned.trials.names,
        units=len(aligned.spikes.times),
        window=aligned.window,
        downloaded=aligned.downloaded,
        exclusions=[*aligned.trials.exclusions, *aligned.lost_units],
        notes=[*aligned.source.notes, *aligned.spikes.notes],
        caveats=aligned.caveats(as_shares=True),
    )
