"""Every format of file that is read, and those that are only known by name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from oddsmith.errors import InputError
from oddsmith.files import FilePath
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.readers import arrays, delimited, json_lines, parquet, svmlight, workbook
from oddsmith.tables.readers.file import File, open_bytes, suffix
from oddsmith.tables.table import Table

# From a file, the options, and the names of columns that it should have.
Reader = Callable[[File, ReadOptions, Sequence[str]], Iterator[Table]]


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: str = ""  # separated by spaces
    signature: bytes | None = None  # a pattern for the first bytes, which decides where the suffix does not
    read: Reader | None = None
    remedy: str = "Save the table as CSV or Parquet."  # where there is no reader


def _zip_that_starts_with(member: bytes) -> bytes:
    return rb"PK\x03\x04.{26}" + member


_UNPACK = "Unpack it first. Only gzip is read as it is."
_SAVE_ARRAYS = "Save its arrays with numpy.savez."

DELIMITED = Format("delimited text", read=delimited.batches)
PARQUET = Format("a Parquet file", ".parquet .pq", rb"PAR1\x15", parquet.batches)
FORMATS = [
    PARQUET,
    Format(
        "a workbook",
        ".xlsx .xlsm .xlsb .xls .ods",
        _zip_that_starts_with(rb"(\[Content_Types]|_rels/|docProps/|xl/|mimetype)") + rb"|\xd0\xcf\x11\xe0",
        workbook.batches,
    ),
    Format("JSON Lines", ".jsonl .ndjson .json", rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*\{)', json_lines.batches),
    Format("a NumPy file", ".npy .npz", rb"\x93NUMPY|" + _zip_that_starts_with(rb"\w+\.npy"), arrays.batches),
    Format(
        "an svmlight file", ".svm .svmlight .libsvm", rb"[-+]?\d+( qid:\d+)?( \d+:\S+){2}", svmlight.batches
    ),
    Format("a SAS file", ".sas7bdat .xpt", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}"),
    Format("an SPSS file", ".sav .zsav .por", rb"\$FL[23]@"),
    Format("a Stata file", ".dta", rb"<stata_dta>"),
    Format("an R data file", ".rds .rda .rdata", rb"RD[XA][23]\n|X\n\0\0\0"),
    Format("a MATLAB file", ".mat", rb"MATLAB \d\.\d MAT-file"),
    Format("a Feather or Arrow file", ".feather .arrow .arrows .ipc", rb"ARROW1\0|FEA1\0"),
    Format("an ORC file", ".orc"),
    Format("an Avro file", ".avro", rb"Obj\x01"),
    Format("an ARFF file", ".arff", rb"(?i:@relation )"),
    Format("a dBase file", ".dbf"),
    Format("a Numbers document", ".numbers"),
    Format("a Word document", ".doc .docx"),
    Format("a PDF", ".pdf", rb"%PDF-"),
    Format("HTML or XML", ".html .htm .xml", rb"\s*<(?i:\?xml|!doctype|html|table)[ >]"),
    Format("a database", ".sqlite .sqlite3 .duckdb .mdb .accdb", rb"SQLite format 3\0|.{8}DUCK.\0"),
    Format("a pickle", ".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    Format("an HDF5 file", ".h5 .hdf5 .hdf", rb"\x89HDF"),
    Format("a PyTorch file", ".pt .pth", remedy=_SAVE_ARRAYS),
    Format("a safetensors file", ".safetensors", remedy=_SAVE_ARRAYS),
    Format("a zip archive", ".zip", rb"PK\x03\x04", remedy=_UNPACK),
    Format("a 7-Zip archive", ".7z", rb"7z\xbc\xaf", remedy=_UNPACK),
    Format("a tar archive", ".tar .tgz", rb".{257}ustar[\0 ]", remedy=_UNPACK),
    Format("compressed with bzip2", ".bz2", rb"BZh\d1AY&SY", remedy=_UNPACK),
    Format("compressed with xz", ".xz", rb"\xfd7zXZ", remedy=_UNPACK),
    Format("compressed with Zstandard", ".zst", rb"\x28\xb5\x2f\xfd", remedy=_UNPACK),
]


def format_named(path: FilePath) -> Format | None:
    """The format that a file's name stands for."""
    ending = suffix(path)
    return next((format for format in FORMATS if ending in format.suffixes.split()), None)


def format_of(file: File) -> Format:
    """By its name, or else by its first bytes. Whatever is not known to be anything else is delimited."""
    if named := format_named(file):
        return named
    with open_bytes(file) as stream:
        start = stream.read(512)
    signed = (format for format in FORMATS if format.signature and re.match(format.signature, start, re.S))
    return next(signed, DELIMITED)


def reader_of(file: File) -> Reader:
    format = format_of(file)
    if format.read is None:
        raise InputError(f"{file} is {format.name}, which Oddsmith does not read. {format.remedy}")
    return format.read
