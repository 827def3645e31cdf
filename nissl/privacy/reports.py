"""What the sandbox tells the host about the identifiers in a source."""

from pathlib import Path

from pydantic import BaseModel

from nissl.privacy.identifiers import Identifiers


class Survey(BaseModel):
    identifiers: Identifiers = Identifiers()
    holders: list[Path] = []
    """The files that have a field to blank, or free text to look through."""
    has_scans: bool = False
    """Whether some files are images or arrays that could show a face. Only making copies looks at their voxels."""
    is_public: bool = False
    """An archive's files keep their names, by which they are fetched."""

    @property
    def is_personal(self) -> bool:
        """Whether this is the lab's own data about people, whose free text may name them."""
        return not self.is_public and bool(self.identifiers or self.identifiers.of_people)


class Copy(BaseModel):
    """A blanked file: its new content under `name`, or else the original with `patches` (offset, hex)."""

    original: Path
    name: str
    patches: list[tuple[int, str]] = []


class Copies(BaseModel):
    made: list[Copy] = []
    withheld: list[Path] = []
    """Files that hold identifiers, or may, and could not be blanked."""
    heads: list[Path] = []
    """Scans that may show a face. Each is also withheld, or has a copy that shows only the brain."""
