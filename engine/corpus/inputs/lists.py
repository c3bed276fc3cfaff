"""The small files that other corpus commands take: queries, and lists of ids."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from toolrooms.engine.corpus.documents import checked_id
from toolrooms.engine.corpus.inputs.fields import keys_for
from toolrooms.engine.corpus.inputs.jsonl import record_of
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.plan import file_or_pipe
from toolrooms.engine.corpus.inputs.reading import Reading
from toolrooms.engine.corpus.inputs.records import text_of
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS, BadFile, lines
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import SetupError

_QUERY_FIELDS = (("qid", "_id", "id", "query_id"), ("text", "query"))


def read_lines(path: Path, report: Reporter, encoding: str = "") -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with its number. The path `-` is standard input."""
    try:
        with TemporaryDirectory() as folder:
            reading = Reading(file_or_pipe(path, Path(folder)), InputOptions(encoding=encoding))
            for number, line in lines(reading):
                if line is None:
                    report.problem(f"{path}, line {number}", f"over {MAX_LINE_CHARS:,} characters")
                elif line := line.strip():
                    yield number, line
    except (OSError, BadFile) as error:
        raise SetupError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}") from None


def read_queries(path: Path, report: Reporter, encoding: str = "") -> dict[str, str]:
    queries: dict[str, str] = {}
    for number, line in read_lines(path, report, encoding):
        try:
            record = record_of(line)
            ids, texts = keys_for(tuple(record), _QUERY_FIELDS)
            if not ids:
                raise ValueError('no "qid" field (nor _id, id, query_id)')
            if not texts:
                raise ValueError('no "text" field (nor query)')
            if (qid := checked_id(text_of(record, ids))) in queries:
                raise ValueError(f"duplicate id {qid}")
            queries[qid] = text_of(record, texts)
        except ValueError as error:
            report.problem(f"{path}, line {number}", str(error))
    report.check()
    return queries
