"""Small corpora, and the corpus command run in the test's own process."""

import asyncio
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from tests.support.process import Done
from toolrooms.cli.main import main

HARBOUR = [
    {
        "docid": "tides",
        "title": "Tides",
        "text": "The moon pulls the sea.",
        "url": "https://a.example/t",
    },
    {"docid": "boats", "title": "Boats", "text": "A boat sails on the sea with the wind."},
    {"docid": "bread", "title": "Bread", "text": "Flour, water and salt make a loaf."},
    {"docid": "blank", "text": ""},
]


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    argv = ["toolrooms", "corpus", *map(str, arguments)]
    with patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as leaving:
            return Done(leaving.code, out.getvalue(), err.getvalue())


async def command(*arguments):
    """`run` for a test whose own loop serves the embedder."""
    return await asyncio.to_thread(run, *arguments)


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def build(name, documents):
    """`documents` are records, or a mapping from id to text."""
    if isinstance(documents, dict):
        documents = [{"docid": docid, "text": text} for docid, text in documents.items()]
    Path("input.jsonl").write_text(jsonl(documents))
    done = run("build", name, "input.jsonl", "--replace")
    assert done.status == 0, done.err
    return done


def search(name, query, *flags):
    done = run("search", name, "--json", *flags, "--", query)
    assert done.status == 0, done.err
    return json.loads(done.out)


def ids(name, query, *flags):
    return [hit["docid"] for hit in search(name, query, *flags)["results"]]
