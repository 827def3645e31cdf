"""The part that runs in the trusted sandbox. It leaves placebos in the working folder."""

from pathlib import Path

from nissl.errors import InputError, NisslError
from nissl.files.mounts import list_files
from nissl.placebo.maker import prepare
from nissl.placebo.reports import BATCH, Batch, Outline, Replacement

_MOST_BYTES = 100_000_000


def write(mounts: list[str], target: str, unit: str, seeds: list[list[int]]) -> None:
    """One placebo for each seed, or for the first few if they are large."""
    batch, size = Batch(), 0
    try:
        maker = prepare(list_files(map(Path, mounts)).files, target, unit)
        batch.outline = maker.outline
        for number, seed in enumerate(seeds if maker.outline.valid else []):
            copies = []
            for place, (file, content) in enumerate(maker.make(seed).items()):
                copy = Replacement(original=file, name=f"{number}-{place}")
                if isinstance(content, bytes):
                    size += Path(copy.name).write_bytes(content)
                elif isinstance(content, Path):
                    copy.source = content
                else:
                    copy.patches = [(offset, part.hex()) for offset, part in content]
                    size += sum(len(text) for _, text in copy.patches)
                copies.append(copy)
            batch.placebos.append(copies)
            if size > _MOST_BYTES:
                break
    except InputError as error:
        batch = Batch(refusal=str(error))
    except NisslError as error:
        batch = Batch(outline=Outline(text=f"No placebo is valid. {error}"))
    Path(BATCH).write_text(batch.model_dump_json(), encoding="utf-8")
