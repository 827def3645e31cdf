"""What to tell a researcher about files that Nissl does not read."""

from collections import Counter
from pathlib import Path

from nissl.files.listing import is_placeholder
from nissl.phrases import counted, listed

_OF_DOCUMENTS = "copy any table of data into a spreadsheet"
_INSTEAD = {
    ".rds .rdata .rda .qs": "in R, save tables with write.csv, and Seurat or SingleCellExperiment objects as .h5ad",
    ".loom .h5seurat .h5mu .cloupe": "export the cells as .h5ad, or as a 10x folder",
    ".pzf .pzm .pzt": "in Prism, save it as .pzfx",
    ".jmp .opj .opju .ogw .ogwu .jnb .mtw .mpx .sta .jasp .omv .spv .por .xpt .gsheet": "export the data table as CSV",
    ".numbers": "in Numbers, export it to Excel or CSV",
    ".doc .docx .odt .rtf .pages .pdf .ppt .pptx .html": _OF_DOCUMENTS,
    ".mdb .accdb .db .sqlite .feather .arrow .fst": "export each table as CSV or Parquet",
    ".h5 .hdf5 .hdf .nc": "save tables as CSV or Parquet, arrays as .npz, and recordings as NWB",
    ".fig .mlx": "in MATLAB, save the numbers with writetable or save",
    ".smrx .pl2 .nev .wcp .ibw .pxp": "convert it to NWB, as with NeuroConv",
    ".cnt .mff .egi .mefd": "export it as EDF, BrainVision or FIF, as with MNE",
    ".tif .tiff .czi .lif .nd2 .oir .lsm .isxd .avi .mp4": "give a table of what was measured in the images",
    ".fastq .fq .bam .sam .cram": "give the table of counts for each gene",
    ".tar .tgz .7z .rar .gz .bz2 .xz": "unpack it first",
}
_BY_SUFFIX = {suffix: advice for suffixes, advice in _INSTEAD.items() for suffix in suffixes.split()}
_OTHERWISE = "export tables as CSV or .xlsx, and recordings as EDF or NWB"
_LARGEST_LOG = 10**6


def left_out(files: list[Path], is_all: bool) -> list[str]:
    """Return warnings that count these files by their ending, and say what to give instead.

    Beside files that are read, one of an unfamiliar kind is more likely a log than data, and gets no advice.
    """
    warnings = []
    if zips := [file.name for file in files if file.suffix.lower() == ".zip"]:
        warnings.append(f"Not unpacked: {listed(zips)}. Name a zip by itself, or unpack it first.")
    kinds = Counter(_ending(file) for file in files if file.suffix.lower() != ".zip")
    if kinds:
        endings: dict[str, list[str]] = {}
        for ending, _ in kinds.most_common():
            if is_all or ending in _BY_SUFFIX:
                endings.setdefault(_BY_SUFFIX.get(ending, _OTHERWISE), []).append(ending or "others")
        advice = [f"For {listed(alike, most=4)}, {instead}." for instead, alike in endings.items()]
        which = listed(f"{count:,} {ending or 'with no ending'}" for ending, count in kinds.most_common())
        counts = f"Left out: {counted(kinds.total(), 'file')} with no data that Nissl reads ({which})."
        warnings.append(" ".join([counts, *advice[:4]]))
    return warnings


def data_among(files: list[Path]) -> dict[str, int]:
    """Return how many of these files, by their ending, are data and not documents, scripts or logs."""

    def is_data(file: Path) -> bool:
        if advice := _BY_SUFFIX.get(_ending(file)):
            return advice != _OF_DOCUMENTS
        return is_placeholder(file) or file.stat().st_size > _LARGEST_LOG

    return dict(Counter(_ending(file) for file in files if is_data(file)).most_common())


def _ending(file: Path) -> str:
    """Return the ending that tells the file's kind.

    Unpacking does not help a file of a kind that is not read anyway.
    """
    inner = Path(file.stem).suffix.lower()
    return inner if file.suffix.lower() == ".gz" and inner in (*_BY_SUFFIX, ".nii") else file.suffix.lower()
