"""A folder of predictions that knows which files are its own, and so never replaces anyone else's."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from omnisal.io.files import file_digest, write_text
from omnisal.report.gallery import Entry

RECORDS = ".omnisal"


@dataclass
class Record:
    source: str
    """A digest of the way from the folder to the picture: it survives moving both, and publishes no path."""
    files: list[tuple[str, str]]
    """(name, digest). A file that has been changed since is the user's."""
    entry: Entry
    content: str
    """A digest of the picture, by which it is known after it was moved or copied."""

    def made_from(self, picture: Path) -> bool:
        """Whether this file has the bytes of the picture that was predicted."""
        return bool(self.content) and self.content == _digest(picture)


_record = TypeAdapter(Record)


class OutputFolder:
    """`inputs` are the pictures of this run: they are never replaced, and numbered stems keep clear of theirs."""

    def __init__(self, path: Path, inputs: Sequence[Path] = ()) -> None:
        self.path = path.resolve()
        records = map(_read, sorted(path.glob(f"{RECORDS}/*.json")))
        self.records = {record.entry.stem: record for record in records if record}
        self._written = {file for record in self.records.values() for file in record.files}
        self._written_names = {name for name, _ in self._written}
        self._present = {_folded(file.name): file.name for file in path.iterdir()}
        self._input_stems = {_folded(file.stem) for file in inputs}
        places = (place for file in inputs for place in (located(file), Path(os.path.realpath(file))))
        self._taken = {_folded(place.name) for place in places if place.parent == self.path}

    def wrote(self, name: str) -> bool:
        """Whether this file is an output of an earlier run, unchanged."""
        return name in self._written_names and (name, _digest(self.path / name)) in self._written

    def choose_stem(self, picture: Path, names: Callable[[str], Sequence[str]]) -> str:
        """The picture's own stem, numbered if one of its `names` belongs to another picture or to the user."""
        numbered = (f"{picture.stem}-{number}" for number in count(2))
        stem = picture.stem
        while not all(self._may_write(name, stem, picture) for name in names(stem)):
            stem = next(stem for stem in numbered if _folded(stem) not in self._input_stems)
        return stem

    @contextmanager
    def writing(self, picture: Path, entry: Entry) -> Iterator[Path]:
        """An empty folder, whose files then replace the picture's earlier outputs."""
        (self.path / RECORDS).mkdir(exist_ok=True)
        with TemporaryDirectory(dir=self.path / RECORDS) as staging:
            yield Path(staging)
            new = {file.name: _digest(file) for file in sorted(Path(staging).iterdir())}
            old = self._replaceable(entry.stem, picture)
            # Recorded first, and with the old files, so that an interrupted run leaves nothing without an owner.
            record = Record(self._source(picture), [*old.items(), *new.items()], entry, _digest(picture))
            write_text(self.path / RECORDS / f"{entry.stem}.json", json.dumps(asdict(record)))
            for name in new:
                Path(staging, name).replace(self.path / name)
        for name in old.keys() - new:
            (self.path / name).unlink()
        self.records[entry.stem] = record
        self._taken |= {_folded(name) for name in new}

    def _may_write(self, name: str, stem: str, picture: Path) -> bool:
        if _folded(name) in self._taken:
            return False
        existing = self._present.get(_folded(name), name)
        return not os.path.lexists(self.path / existing) or existing in self._replaceable(stem, picture, existing)

    def _replaceable(self, stem: str, picture: Path, only: str | None = None) -> dict[str, str]:
        record = self.records.get(stem)
        files = record.files if record and self._belongs_to(record, picture) else []
        return {
            name: digest
            for name, digest in files
            if only in (None, name)
            and self._present.get(_folded(name)) == name
            and _folded(name) not in self._taken
            and _digest(self.path / name) == digest
        }

    def _belongs_to(self, record: Record, picture: Path) -> bool:
        same_name = record.entry.name == picture.name
        return record.source == self._source(picture) or (same_name and record.made_from(picture))

    def _source(self, picture: Path) -> str:
        place = located(picture)
        way = os.path.relpath(place, self.path) if place.drive == self.path.drive else place
        return hashlib.sha256(os.fsencode(way)).hexdigest()


def located(file: Path) -> Path:
    """One spelling of a file's place. A link keeps its own name, which its outputs take."""
    return Path(os.path.realpath(file.parent), file.name)


def _read(file: Path) -> Record | None:
    """Without its record a file counts as the user's, which is the safe side."""
    try:
        return _record.validate_python(json.loads(file.read_bytes()))
    except (OSError, ValueError):
        return None


def _digest(file: Path) -> str:
    return file_digest(file) if file.is_file() else ""


def _folded(name: str) -> str:
    """A name as the file systems of macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()
