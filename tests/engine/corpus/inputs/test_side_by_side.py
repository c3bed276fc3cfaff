import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support.archives import article, response, warc_gz
from tests.support.corpora import jsonl, run, search
from tests.support.process import TOOLROOMS
from toolrooms.engine.corpus.inputs.pipeline import BuildRequest, ingest
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import SetupError

STORIES = [
    {"id": n % 150, "date": f"{2000 + n // 10}-01-0{n % 9 + 1}", "text": f"moon {n} " * (n % 7 + 1)}
    for n in range(200)
]


def contents(name):
    index = Index.latest(Path(f"corpora/{name}.db"))
    rows = index.documents(range(index.count))
    hits = search(name, "moon harbour 7", "--k", "500")["results"]
    assert rows
    assert hits
    return rows, [(hit["docid"], hit["score"], hit["snippet"]) for hit in hits]


def until(condition):
    deadline = time.monotonic() + 100
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def crawl(files, pages):
    Path("crawl").mkdir()
    for f in range(files):
        captures = (
            response(f"http://a.example/{f}/{n}", "2024-05-01T10:00:00Z", article(f"Story {f} {n}"))
            for n in range(pages)
        )
        Path(f"crawl/{f}.warc.gz").write_bytes(warc_gz(captures))


def test_one_file_cut_among_processes_gives_the_same_corpus_and_line_numbers():
    Path("in").write_text(jsonl(STORIES[:120]) + "\n{oops\n" + jsonl(STORIES[120:]))
    run("build", "whole", "in", "--skip-bad")
    warnings = []
    request = BuildRequest([Path("in")], workers=2, piece_bytes=1000)
    ingest(Path("corpora/cut.db"), request, Reporter(skip_bad=True, warn=warnings.append))
    assert contents("cut") == contents("whole")
    assert [warning.split(":")[0] for warning in warnings] == ["Skipped in, line 122"]


def test_a_build_resumes_inside_a_file_and_reads_a_changed_file_again():
    Path("a").write_text(jsonl(STORIES[:10]))
    Path("b").write_text(jsonl(STORIES[10:15]) + "{oops\n")
    request = BuildRequest([Path("a"), Path("b")], workers=1, part_seconds=0)
    with pytest.raises(SetupError, match="b, line 6"):
        ingest(Path("corpora/c.db"), request, Reporter())
    (later,) = Path("corpora/.c.work").glob("*/7.json")
    later.unlink()  # As if it had been killed there.
    Path("b").write_text(jsonl(STORIES[10:20]))

    warnings = []
    ingest(Path("corpora/c.db"), request, Reporter(warn=warnings.append))
    assert warnings == ["Resuming: 7 records were read by an earlier run."]
    run("build", "fresh", "a", "b")
    assert contents("c") == contents("fresh")
    assert sorted(os.listdir("corpora")) == ["c.db", "c.segments", "fresh.db", "fresh.segments"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_command_leaves_no_process_and_resumes(how):
    Path("first").write_text(jsonl(STORIES))
    crawl(1, 30)
    arguments = ["build", "c", "first", "crawl", "--workers", "1"]
    with subprocess.Popen([TOOLROOMS, "corpus", *arguments], stderr=subprocess.PIPE) as command:
        until(lambda: list(Path("corpora").glob(".c.work/*/0.json")))
        children = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(how)
        assert b"Traceback" not in command.stderr.read()  # It ends when every child has.
    assert children
    assert not Path("corpora/c.db").exists()
    done = run(*arguments)
    assert "Resuming: 200 records" in done.err
    assert "180 documents and 50 further versions" in done.out


@pytest.mark.timeout(400)
def test_a_cluster_that_loses_a_worker_builds_the_same_corpus():
    crawl(4, 15)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    with ThreadPoolExecutor(1) as thread, ExitStack() as running:

        def dask(*arguments):
            command = [Path(sys.executable).with_name("dask"), *arguments, *quiet]
            process = running.enter_context(subprocess.Popen(command))
            running.callback(process.kill)
            return psutil.Process(process.pid)

        scheduler = dask("scheduler", "--port", str(port))
        flags = ["--no-nanny", "--nthreads", "1", "--local-directory", "spill"]
        victim, _ = (dask("worker", address, *flags) for _ in range(2))
        until(scheduler.net_connections)
        from distributed import Client

        with Client(address, timeout=100, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=100)
        building = thread.submit(run, "build", "far", "crawl", "--scheduler", address)
        until(lambda: any(".warc" in file.path for file in victim.open_files()))
        victim.kill()
        assert "60 documents" in building.result().out

    run("build", "near", "crawl", "--workers", "2")
    assert contents("far") == contents("near")
