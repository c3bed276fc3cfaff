"""Documents and queries from JSON lines, under the field names of the usual collections."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.corpus.documents import Document, checked_id
from engine.corpus.lines import Report, read_lines

_DOCUMENT_IDS = ("docid", "_id", "id", "doc_id")
_QUERY_IDS = ("qid", "_id", "id", "query_id")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Numbers keep their spelling, so a long id loses no digits. pandas writes NaN for "none".
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)


def read_documents(path: Path, report: Report) -> Iterator[Document]:
    for number, line in read_lines(path, report):
        try:
            record = _record(line)
            yield Document(
                checked_id(_required(record, _DOCUMENT_IDS)),
                _required(record, ("text", "contents")),
                _text(record, "title"),
                _text(record, "url"),
                number,
            )
        except ValueError as error:
            report.problem(f"{path}, line {number}", str(error))


def read_queries(path: Path, report: Report) -> dict[str, str]:
    queries: dict[str, str] = {}
    for number, line in read_lines(path, report):
        try:
            record = _record(line)
            qid = checked_id(_required(record, _QUERY_IDS))
            if qid in queries:
                raise ValueError(f"duplicate id {qid}")
            queries[qid] = _required(record, ("text", "query"))
        except ValueError as error:
            report.problem(f"{path}, line {number}", str(error))
    report.check()
    return queries


def _record(line: str) -> dict[str, Any]:
    if not line.startswith("{"):
        advice = "; jq -c '.[]' turns an array into lines" if line.startswith("[") else ""
        raise ValueError(f"not a JSON object{advice}")
    try:
        record: dict[str, Any] = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not one whole JSON object ({error.msg}: column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return {key.strip().lower(): value for key, value in record.items()} | record


def _required(record: dict[str, Any], names: tuple[str, ...]) -> str:
    present = [name for name in names if name in record]
    if not present:
        raise ValueError(f'no "{names[0]}" field (nor {", ".join(names[1:])})')
    return next(filter(None, (_text(record, name) for name in present)), "")


def _text(record: dict[str, Any], name: str) -> str:
    value = record.get(name)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise ValueError(f'"{name}" must be a string or a number')
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
