"""Inputs that are fetched, from loopback servers that are slow, faulty or both."""

import asyncio
import gzip
import hashlib
import io
import re
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pyarrow
import pyarrow.parquet
import pytest

from tests.support.archives import article, response, warc_gz
from tests.support.corpora import command, ids, jsonl
from tests.support.process import PIPES, TOOLROOMS
from tests.support.upstream import RESET, Answer, Upstream, hang

SET = "huggingface.co/datasets/port/news/resolve/main"
TREE = "huggingface.co/api/datasets/port/news/tree/main"
NEWS = "data.commoncrawl.org/crawl-data/CC-NEWS"


def stories(word, count=3):
    records = (
        {"id": f"{word}{n}", "date": "2026-01-01", "text": f"{word} {'tide ' * 100}{n}"}
        for n in range(count)
    )
    return jsonl(records).encode()


async def found(query):
    return sorted(await asyncio.to_thread(ids, "c", query, "--copies"))


def gets(upstream, prefix=""):
    return [request for request in upstream.seen(prefix) if request.method == "GET"]


def left_on_disk():
    return [path.name for path in Path("corpora").iterdir() if path.name.startswith(".c.work")]


class File:
    """Answers HEAD and ranges. Each of `faults` spoils one GET: a function of the right answer."""

    def __init__(self, body, *faults, ranges=True, etag='"1"'):
        self.body, self.faults, self.ranges, self.etag = body, list(faults), ranges, etag

    def __call__(self, request):
        size, headers = len(self.body), {"ETag": self.etag} if self.etag else {}
        if request.method == "HEAD":
            return Answer(b"", 200, headers | {"Content-Length": size})
        answer = Answer(self.body, 200, headers)
        if self.ranges and (asked := re.match(r"bytes=(\d+)-", request.headers.get("range", ""))):
            part = {"Content-Range": f"bytes {asked[1]}-{size - 1}/{size}"}
            answer = Answer(self.body[int(asked[1]) :], 206, headers | part)
        return self.faults.pop(0)(answer) if self.faults else answer


def in_parts(count, sent, pause=0.0, then_hang=False):
    def fault(answer):
        async def body():
            step = -(-len(answer.body) // count)
            for n in range(sent):
                yield answer.body[n * step : (n + 1) * step]
                await asyncio.sleep(pause)
            if then_hang:
                await hang(None)

        return Answer(body(), answer.status, answer.headers | {"Content-Length": len(answer.body)})

    return fault


def data_set(upstream, files, page=2):
    def tree(request):
        folder = request.path.removeprefix(TREE).strip("/")
        below = {
            name: body
            for name, body in files.items()
            if f"/{name}".startswith(f"/{folder}/".replace("//", "/"))
        }
        if not below:
            return Answer({"error": "Entry not found"}, 404)
        entries = [{"type": "directory", "path": "2026", "oid": "d", "size": 0}] + [
            {"type": "file", "path": name, "size": len(body), "oid": digest, "lfs": {"oid": digest}}
            for name, body in below.items()
            if (digest := hashlib.sha256(body).hexdigest())
        ]
        start = int(request.params.get("cursor", 0))
        link = f'<https://{request.path}?recursive=true&cursor={start + page}>; rel="next"'
        more = start + page < len(entries)
        return Answer(entries[start : start + page], 200, {"Link": link} if more else {})

    upstream.on(TREE, tree)
    for name, body in files.items():
        upstream.on(f"{SET}/{name}", Answer("", 302, {"Location": f"https://cdn.example/{name}"}))
        upstream.on(f"cdn.example/{name}", File(body))


def crawl(upstream, files):
    """`files` maps when each was begun to the times of its captures."""
    months = {}
    for number, (begun, times) in enumerate(files.items()):
        month, name = f"{begun[:4]}/{begun[4:6]}", f"CC-NEWS-{begun}-{number:05}.warc.gz"
        months.setdefault(month, []).append(f"crawl-data/CC-NEWS/{month}/{name}\n")
        pages = (response(f"http://a.example/{at[:10]}", at, article("Quay")) for at in times)
        upstream.on(f"{NEWS}/{month}/{name}", File(warc_gz(pages)))
    for month, paths in months.items():
        upstream.on(f"{NEWS}/{month}/warc.paths.gz", gzip.compress("".join(paths).encode()))


async def test_an_address_is_measured_fetched_and_not_kept_and_its_query_is_never_shown(upstream):
    upstream.on("a.jsonl.gz", File(body := gzip.compress(stories("moon"))))
    Path("b.jsonl").write_bytes(stories("moonlit moon", 1))
    done = await command("build", "c", f"{upstream.base}/a.jsonl.gz?key=secret", "b.jsonl")
    assert done.err == f"The input to fetch is 1 file, {len(body)} bytes.\n"
    assert "4 documents" in done.out
    assert gets(upstream)[0].params == {"key": "secret"}
    assert "/a.jsonl.gz, b.jsonl" in (await command("list")).out
    assert not left_on_disk()


async def test_a_download_outlasts_faults_and_asks_only_for_what_it_lacks(upstream, monkeypatch):
    monkeypatch.setenv("TOOLROOMS_UPSTREAM_SECONDS", "2")
    body = stories("moon", 2000)
    faults = (
        lambda answer: Answer("slow down", 503),
        in_parts(4, 1),
        lambda answer: RESET,
        in_parts(3, 1, then_hang=True),
        in_parts(10, 10, pause=0.3),
    )
    upstream.on("a.jsonl", File(body, *faults))
    assert "2000 documents" in (await command("build", "c", f"{upstream.base}/a.jsonl")).out
    starts = [int(request.headers.get("range", "bytes=0-")[6:-1]) for request in gets(upstream)]
    assert [round(4 * start / len(body)) for start in starts] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("server", [{"ranges": False}, {"etag": ""}])
async def test_a_download_that_cannot_be_continued_starts_again(upstream, server):
    upstream.on("a.jsonl", File(stories("moon", 500), in_parts(2, 1), **server))
    done = await command("build", "c", f"{upstream.base}/a.jsonl")
    assert "500 documents," in done.out
    assert "Left out" not in done.out


async def test_a_killed_build_fetches_no_finished_file_and_no_saved_byte_again(upstream):
    upstream.on("a.jsonl", File(stories("moon")))
    upstream.on("b.jsonl", File(stories("sun", 2000), in_parts(2, 1, then_hang=True)))
    arguments = ["build", "c", *(f"{upstream.base}/{n}.jsonl" for n in "ab"), "--workers", "1"]
    process = await asyncio.create_subprocess_exec(TOOLROOMS, "corpus", *arguments, **PIPES)
    async with asyncio.timeout(100):
        while not any(p.stat().st_size > 2**18 for p in Path().glob("corpora/*/*/*.partial")):
            await asyncio.sleep(0.05)
    assert not list(Path().glob("corpora/*/*/download"))
    process.kill()
    await process.communicate()

    done = await command(*arguments)
    assert "2003 documents" in done.out
    assert "Read 2 of 2 files." in done.err
    assert len(gets(upstream, "a.jsonl")) == 1
    assert int(gets(upstream, "b.jsonl")[1].headers["range"][6:-1]) > 2**18


async def test_a_file_that_changed_between_two_runs_is_fetched_whole(upstream):
    upstream.on("a.jsonl", File(stories("moon")))
    upstream.on("b.jsonl", File(stories("sun"), lambda answer: Answer("", 403)))
    arguments = ["build", "c", *(f"{upstream.base}/{n}.jsonl" for n in "ab")]
    failed = await command(*arguments)
    assert failed.status == 2
    assert f"Cannot fetch {upstream.base}/b.jsonl: it refused us (HTTP 403)" in failed.err
    upstream.on("a.jsonl", File(stories("mars"), etag='"2"'))
    assert (await command(*arguments)).status == 0
    assert await found("moon mars") == ["mars0", "mars1", "mars2"]


async def test_a_server_that_refuses_head_is_still_read(upstream):
    upstream.on("a", lambda request: Answer("", 501) if request.method == "HEAD" else stories("x"))
    done = await command("build", "c", f"{upstream.base}/a")
    assert ("unknown size" in done.err, "3 documents" in done.out) == (True, True)


async def test_an_address_may_not_redirect_to_a_private_one(upstream):
    async with Upstream() as private:
        upstream.on("a.jsonl", Answer("", 302, {"Location": f"{private.base}/a.jsonl"}))
        done = await command("build", "c", f"{upstream.base}/a.jsonl")
    assert "127.0.0.1 is not a public address" in done.err
    assert private.requests == []


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("{base}/gone.jsonl", "gone.jsonl: it refused the request (HTTP 404)"),
        ("{base}/page.html", "it is one page, which corpus follow captures"),
        ("s3://bucket/a.jsonl", "begins https://, hf:// or cc-news:"),
        ("hf://port/news", "write hf://datasets/OWNER/NAME"),
        ("hf://datasets/port/news/2026/x*", "matches no file that a corpus takes. It has 2026/a"),
        ("hf://datasets/port/private", "set HF_TOKEN"),
        ("cc-news:last-week", "as in cc-news:2026-01-01..2026-01-07"),
        ("cc-news:2026-01-07..2026-01-01", "the first day is later than the last"),
        ("cc-news:2025-05-05", "has no news files for those days"),
        ("cc-news:2025-07-05", "its list of files for 2025-07 is damaged"),
    ],
)
async def test_bad_remote_input_is_named_and_makes_no_corpus(upstream, given, said):
    data_set(upstream, {"2026/a.jsonl": stories("moon")})
    upstream.on("huggingface.co/api/datasets/port/private", "", 401)
    upstream.on("page.html", File(article("Quay").encode()))
    upstream.on(f"{NEWS}/2025/07/warc.paths.gz", "<html>Sign in to this network</html>")
    done = await command("build", "c", given.format(base=upstream.base))
    assert (done.status, said in done.err) == (2, True), done.err
    assert not Path("corpora/c.db").exists()


async def test_a_pattern_picks_a_data_sets_files_and_the_token_stays_with_the_hub(
    upstream, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    table = pyarrow.table({"id": ["p"], "content": ["tide"], "date": ["2026-01-02"]})
    pyarrow.parquet.write_table(table, parquet := io.BytesIO())
    files = {
        "2026/01/01/a.jsonl": stories("a", 1),
        "2026/01/01/manifest.json": b'{"files": 2}',
        "2026/01/01/README.md": b"tide",
        "2026/01/02/a.parquet": parquet.getvalue(),
        "2026/01/08/a.jsonl": stories("late", 1),
        "2026/02/01/a.jsonl": stories("february", 1),
    }
    data_set(upstream, files)
    done = await command("build", "c", "hf://datasets/port/news/2026/01/0[1-7]")
    assert "The input to fetch is 3 files" in done.err
    assert await found("tide") == ["a0", "p"]
    await command("add", "c", "hf://datasets/port/news/2026/01/08/a.jsonl")
    await command("add", "c", "hf://datasets/port/news/**/02/*/*.jsonl")
    assert await found("tide") == ["a0", "february0", "late0", "p"]
    keys = {(r.path.split("/")[0], r.headers.get("authorization")) for r in upstream.requests}
    assert keys == {("huggingface.co", "Bearer hf_secret"), ("cdn.example", None)}


async def test_a_file_that_fails_its_checksum_is_fetched_again(upstream):
    data_set(upstream, {"a.jsonl": stories("moon", 1)})
    spoiled = File(stories("moon", 1), lambda answer: Answer(stories("mars", 1)))
    upstream.on("cdn.example/a.jsonl", spoiled)
    await command("build", "c", "hf://datasets/port/news")
    assert await found("tide") == ["moon0"]


async def test_days_of_news_take_the_file_before_them_and_nothing_from_other_days(upstream):
    files = {
        "20251231100000": ["2025-12-31T11:00:00Z"],
        "20251231230000": ["2025-12-31T23:30:00Z", "2026-01-01T00:30:00Z"],
        "20260102220000": ["2026-01-02T23:59:59Z", "2026-01-03T00:00:00Z"],
        "20260103020000": ["2026-01-04T03:00:00Z"],
    }
    crawl(upstream, files)
    done = await command("build", "c", "cc-news:2026-01-01..2026-01-02")
    assert re.match(r"The input to fetch is 2 files, [\d.]+ kB\.", done.err)
    assert "Left out: 2 from other days." in done.out
    assert await found("quay") == [f"http://a.example/2026-01-0{day}" for day in (1, 2)]
    assert len([request for request in gets(upstream) if ".warc.gz" in request.path]) == 2


async def test_dask_workers_fetch_their_own_files(upstream):
    data_set(upstream, {f"{n}.jsonl": stories(f"w{n}") for n in range(3)})
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    quiet += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:

        def dask(*arguments):
            arguments = [Path(sys.executable).with_name("dask"), *arguments, *quiet]
            process = running.enter_context(subprocess.Popen(arguments))
            running.callback(process.kill)
            return process

        def fetch_and_note_who_asks(request):
            askers.update(
                c.raddr.port for c in psutil.Process(worker.pid).net_connections() if c.raddr
            )
            return stories("w0")

        askers = set()
        upstream.on("cdn.example/0.jsonl", fetch_and_note_who_asks)
        scheduler = dask("scheduler", "--port", str(port))
        worker = dask("worker", address, "--no-nanny", "--nthreads", "2")
        async with asyncio.timeout(100):
            while not psutil.Process(scheduler.pid).net_connections():
                await asyncio.sleep(0.05)
        done = await command("build", "c", "hf://datasets/port/news", "--scheduler", address)
    assert "9 documents" in done.out, done.err
    assert upstream.port in askers
    assert not left_on_disk()
