"""A run's identifiers, and the view of its data without them. Both live only in the run's workspace."""

import shutil
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from nissl.agents import jobs, workspace
from nissl.agents.jobs import DataView
from nissl.agents.store.records import Run
from nissl.errors import NisslError
from nissl.phrases import listed
from nissl.privacy import Scrubber
from nissl.privacy.listing import Listing, list_files
from nissl.privacy.reports import Copies, Copy, Survey
from nissl.recipes import harness


class _Known(BaseModel):
    stamp: str
    survey: Survey
    copies: Copies | None = None


def scrubber(run: Run) -> Scrubber:
    """Knows the identifiers of the run's data. Call it while the run lasts: it uses the workspace."""
    view = jobs.originals(run)
    return Scrubber(_known(run, view, listing(view)).survey.identifiers)


def blanked_view(run: Run) -> DataView:
    """The data as any code but a shipped recipe sees it. Copies are made once, or again if a file changed."""
    view = jobs.originals(run)
    files = listing(view)
    # Steps run side by side, and must share one set of copies.
    with FileLock(workspace.made(run) / "blanking.lock"):
        known = _known(run, view, files)
        if known.copies is None:
            known.copies = _make_copies(run, view) if known.survey.holders else Copies()
            workspace.keep(run, "identifiers", known)
    overlays = {copy.original.resolve(): _store(run) / copy.name for copy in known.copies.made}
    # git-annex keeps the present files inside .git. Those alone stay visible.
    annexed = {
        real
        for file in (files.files if files.histories else ())
        if file.is_symlink() and (real := file.resolve()).is_file() and _within(real, files.histories)
    }
    hidden = (
        *view.hidden,
        *(each for each in files.histories if not each.is_symlink()),
        *known.copies.withheld,
    )
    return DataView(view.path, (*view.mounts, *_annex_mounts(annexed)), overlays, hidden)


def withheld(run: Run) -> list[str]:
    """A caveat on the files that `blanked_view` had to hide, if there are any."""
    known = workspace.recall(run, "identifiers", _Known)
    if not known.copies or not known.copies.withheld:
        return []
    names = Scrubber(known.survey.identifiers).text(listed([file.name for file in known.copies.withheld]))
    return [f"The code could not see {names}: what identifies people there could not be blanked."]


def listing(view: DataView) -> Listing:
    return list_files(view.mounts, view.hidden)


def surveying(view: DataView) -> str:
    """The harness call that finds the identifiers."""
    return f"survey({[str(mount) for mount in view.mounts]!r})"


def take_survey(run: Run, output: Path, stamp: str) -> Survey:
    """Keep what a job that called `surveying` found. Without that, nothing else of the job may be shown."""
    if not (output / harness.SURVEY).is_file():
        raise NisslError("The data could not be checked for what identifies people, so it was not read.")
    survey = Survey.model_validate_json((output / harness.SURVEY).read_bytes())
    remember(run, survey, stamp)
    return survey


def remember(run: Run, survey: Survey, stamp: str) -> None:
    workspace.keep(run, "identifiers", _Known(stamp=stamp, survey=survey))


def _known(run: Run, view: DataView, files: Listing) -> _Known:
    stamp = files.stamp()
    if (workspace.folder(run) / "identifiers.json").is_file():
        known = workspace.recall(run, "identifiers", _Known)
        if known.stamp == stamp:
            return known
    with jobs.landing(run) as output:
        jobs.launch(run, view, jobs.calling(surveying(view)), output, trusted=True)
        return _Known(stamp=stamp, survey=take_survey(run, output, stamp))


def _make_copies(run: Run, view: DataView) -> Copies:
    with jobs.landing(run) as output:
        call = f"blank({[str(mount) for mount in view.mounts]!r})"
        outcome = jobs.launch(run, view, jobs.calling(call), output, trusted=True)
        if outcome.status != "ok":
            cause = "" if outcome.status == "error" else f" {outcome.message}"
            raise NisslError(f"The data could not be blanked, so only shipped recipes can read it.{cause}")
        copies = Copies.model_validate_json((output / harness.COPIES).read_bytes())
        for copy in copies.made:
            if copy.patches:
                _patch(copy, view, output)
        shutil.rmtree(_store(run), ignore_errors=True)
        output.rename(_store(run))
    return copies


def _patch(copy: Copy, view: DataView, folder: Path) -> None:
    # The path comes from a job that parsed untrusted files.
    if not view.holds(copy.original.resolve()) or Path(copy.name).name != copy.name:
        raise NisslError("The data could not be blanked: a file lies outside it.")
    with shutil.copyfile(copy.original, folder / copy.name).open("r+b") as content:
        for offset, text in copy.patches:
            content.seek(offset)
            content.write(bytes.fromhex(text))


def _annex_mounts(annexed: set[Path]) -> list[Path]:
    """Each file by itself, or their whole stores where that would be too many mounts."""
    if len(annexed) <= 300:
        return sorted(annexed)
    return sorted({up for file in annexed for up in file.parents if up.parts[-2:] == ("annex", "objects")})


def _within(real: Path, folders: list[Path]) -> bool:
    return any(real.is_relative_to(folder.resolve()) for folder in folders)


def _store(run: Run) -> Path:
    return workspace.folder(run) / "blanked"
