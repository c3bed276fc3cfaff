"""WACZ: a zip file of WARC files, as Browsertrix and ArchiveWeb.page save a crawl."""

from collections.abc import Iterator
from zipfile import BadZipFile, ZipFile

from toolrooms.engine.corpus.inputs.reading import InputRecord, Reading
from toolrooms.engine.corpus.inputs.streams import BadFile, unpacked
from toolrooms.engine.corpus.inputs.warc import captures


def entries(reading: Reading) -> Iterator[InputRecord]:
    with reading.piece.path.open("rb") as file:
        reading.file = file
        try:
            with ZipFile(file) as archive:
                names = sorted(filter(_is_warc, archive.namelist()))
                if not names:
                    raise BadFile("it has no WARC file in its archive folder")
                for name in names:
                    with archive.open(name) as member:
                        place = f"{reading.piece.name}, {name}"
                        yield from captures(unpacked(member), place, reading)
        # zipfile raises RuntimeError for a password, or a compression that it lacks.
        except (BadZipFile, RuntimeError) as error:
            raise BadFile(str(error)) from None
        finally:
            reading.file = None


def _is_warc(name: str) -> bool:
    return name.startswith("archive/") and name.endswith((".warc", ".warc.gz"))
