import asyncio
import json
import struct
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.support.corpora import HARBOUR, build, command, ids, jsonl, run, search
from tests.support.process import sample
from tests.support.upstream import RESET, Answer, hang
from toolrooms.engine.corpus.readiness import corpus_checks
from toolrooms.engine.corpus.search import nearest
from toolrooms.engine.corpus.vectors.vector_file import VectorFile, write_vectors

ROUTE = "v1/embeddings"
TOPICS = (("moon", "lunar"), ("boat", "ship"), ("loaf", "toast"))


def meaning(text):
    return [float(any(word in text for word in topic)) for topic in TOPICS] + [0.1]


def openai(request):
    """Out of order, and in both encodings."""
    data = [
        {"index": n, "embedding": b64encode(struct.pack("<4f", *v)).decode() if n % 2 else v}
        for n, v in enumerate(map(meaning, request.json()["input"]))
    ]
    return {"data": data[::-1], "usage": {"prompt_tokens": 1000}}


def sent(upstream):
    return [text for request in upstream.seen(ROUTE) for text in request.json()["input"]]


def hybrid_check(game):
    return list(corpus_checks(game.server.tools.corpora, game.settings))[-1]


@pytest.fixture
def embedder(upstream, monkeypatch):
    upstream.on(ROUTE, openai)
    monkeypatch.setenv("TOOLROOMS_EMBEDDER", "openai")
    monkeypatch.setenv("TOOLROOMS_EMBED_BASE_URL", f"{upstream.base}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    build("c", HARBOUR)


async def test_hybrid_finds_by_meaning_and_is_paid_for(embedder, game, upstream):
    assert (await command("embed", "c", "--query-prefix", "query: ")).status == 0
    ada = await (await game.start()).join("Ada", "library")
    for _ in range(2):
        reply = await ada("find ship engine:corpus:c")
        assert (reply.data["results"][0]["url"], reply.trouble) == ("corpus://c/boats", [])
        assert "Ranking: hybrid" in reply.text
    assert sent(upstream)[3:] == ["query: ship"]
    assert "authorization" not in upstream.requests[0].headers
    assert [(e.source, e.dollars) for e in game.server.tools.spend.today() if e.entity] == [
        ("embeddings", 2e-5)
    ]
    assert hybrid_check(game).state == "ok"


async def test_a_worker_ranks_by_meaning_too(embedder, game):
    await command("embed", "c")
    ada = await (await game.start(corpus_workers_from=0)).join("Ada", "library")
    before = set(psutil.Process().children())
    (first, *_) = (await ada("find ship engine:corpus:c")).data["results"]
    assert (first["url"], first["ranking"]) == ("corpus://c/boats", "hybrid")
    assert set(psutil.Process().children()) - before


def test_the_scan_of_signs_keeps_the_nearest_of_those_shown(monkeypatch):
    monkeypatch.setattr(nearest, "CANDIDATES", 200)
    draw = np.random.default_rng(1)
    topics = draw.normal(size=(100, 384))
    matrix = (topics[np.arange(6000) % 100] + draw.normal(size=(6000, 384))).astype("<f4")
    for name, numbers in (("most", np.arange(4000)), ("gaps", np.arange(4000, 6000, 2))):
        write_vectors(Path(name), [(numbers, matrix[numbers])])
    files = [VectorFile(Path(name)) for name in ("most", "gaps")]
    shown = draw.random(5500) < 0.7
    allowed = np.flatnonzero(shown & ((np.arange(5500) < 4000) | (np.arange(5500) % 2 == 0)))
    for query in topics[:5].astype("<f4"):
        exact = matrix[allowed] @ query / np.linalg.norm(matrix[allowed], axis=1)
        numbers, cosines = nearest.cosines(files, query, 5500, shown, np.zeros(0, "u4"))
        assert 200 <= len(numbers) < 400
        assert set(numbers) <= set(allowed)
        assert list(numbers[np.argsort(-cosines)[:10]]) == list(allowed[np.argsort(-exact)[:10]])


async def test_fusion_is_weighted_reciprocal_rank(embedder, monkeypatch):
    await command("embed", "c")
    monkeypatch.setenv("TOOLROOMS_CORPUS_VECTOR_WEIGHT", "0.25")
    found = await asyncio.to_thread(search, "c", "ship flour")
    scores = {hit["docid"]: hit["score"] for hit in found["results"]}
    assert scores == pytest.approx(
        {"bread": 0.75 / 61 + 0.25 / 63, "boats": 0.25 / 61, "tides": 0.25 / 62}
    )


@pytest.mark.parametrize(
    ("answer", "settings", "reason"),
    [
        (Answer("down", 500), {}, "500"),
        (RESET, {}, "embedder failed"),
        (hang, {"embed_query_seconds": 0.1}, "no answer"),
        (Answer({"error": {"code": "insufficient_quota"}}, 429), {}, "out of credit"),
        ({"data": []}, {}, "0 vectors for 1"),
        ({"data": [{"embedding": "?"}]}, {}, "base64"),
        ({"data": [{"embedding": [0, 0, 0, 0]}]}, {}, "zero"),
        ({"data": [{"embedding": [1, 2]}]}, {}, "2 dimensions"),
        (openai, {"embed_model": "other"}, "model mismatch"),
        (openai, {"embed_revision": "2"}, "model mismatch"),
        (openai, {"embedder": None}, "TOOLROOMS_EMBEDDER"),
        (openai, {"spend_cap": 0}, "daily cap"),
    ],
)
async def test_any_fault_gives_bm25_and_the_reason(
    embedder, game, upstream, answer, settings, reason
):
    await command("embed", "c")
    upstream.on(ROUTE, answer)
    ada = await (await game.start(**settings)).join("Ada", "library")
    reply = await ada("find moon engine:corpus:c")
    assert [(hit["url"], hit["ranking"]) for hit in reply.data["results"]] == [
        ("corpus://c/tides", "bm25")
    ]
    assert [(t["kind"], reason in t["message"]) for t in reply.trouble] == [("degraded", True)]
    assert hybrid_check(game).state == "degraded"


async def test_embedding_resumes_and_a_rebuild_keeps_what_is_unchanged(embedder, upstream):
    build("c", [*({"docid": f"n{n}", "text": "A note."} for n in range(30)), *HARBOUR])
    upstream.on(ROUTE, lambda r: Answer("busy", 503) if b"loaf" in r.body else openai(r))
    stopped = await command("embed", "c", "--dims", 3, "--format", "f32", "--retries", 1)
    assert sum("loaf" in text for text in sent(upstream)) == 2
    assert (stopped.status, "32 of 33 are stored" in stopped.err) == (1, True)
    partial = await asyncio.to_thread(search, "c", "flour")
    assert (partial["results"][0]["docid"], partial["trouble"][0]["kind"]) == ("bread", "partial")
    assert "--replace" in (await command("embed", "c", "--format", "int8")).err
    upstream.on(ROUTE, Answer("no", 401))
    assert (await command("embed", "c", "--replace")).status == 1

    upstream.on(ROUTE, openai)
    upstream.requests.clear()
    assert "33 vectors, f32, 3 of 4 dimensions" in (await command("embed", "c")).out
    build("c", [{"docid": "tides", "text": "Changed."}, *reversed(HARBOUR[1:])])
    await command("embed", "c")
    assert sent(upstream) == ["Bread Flour, water and salt make a loaf.", "Changed."]
    assert (await asyncio.to_thread(ids, "c", "ship"))[0] == "boats"


async def test_an_addition_is_embedded_within_the_cap_and_fails_no_run(embedder, game, monkeypatch):
    async def add(text):
        Path("new.jsonl").write_text(json.dumps({"id": text, "text": text}))
        return await command("add", "c", "new.jsonl")

    assert "Vectors" not in (await add("A corpus without vectors gets none")).out
    await command("embed", "c")
    assert "Vectors made: 1." in (await add("toast")).out
    assert (await asyncio.to_thread(search, "c", "loaf"))["trouble"] == []

    with monkeypatch.context() as capped:
        capped.setenv("TOOLROOMS_SPEND_CAP", "0.00001")
        refused = await add("walrus")
    assert (refused.status, "daily cap" in refused.err) == (0, True)
    ada = await (await game.start()).join("Ada", "library")
    whole = await ada("find walrus engine:corpus:c complete:true")
    assert whole.trouble[0]["kind"] == "partial"
    assert whole.data["results"][0]["url"] == "corpus://c/walrus"
    assert "Vectors made: 2." in (await add("seal")).out


async def test_a_text_with_too_many_tokens_is_cut_and_holds_up_no_other(embedder, upstream):
    def limited(request):
        too_long = max(map(len, request.json()["input"])) > 3000
        return Answer("too many tokens", 400) if too_long else openai(request)

    upstream.on(ROUTE, limited)
    build("c", {"long": "moon " * 2000, "short": "boat " * 500})
    assert "2 vectors, int8" in (await command("embed", "c")).out
    assert [len(text) for text in sent(upstream)[-2:]] == [1999, 2499]


async def test_an_addition_uses_the_ledger_that_it_is_given(embedder):
    await command("embed", "c")
    Path("new.jsonl").write_text(json.dumps({"text": "Toast"}))
    done = await command("add", "c", "new.jsonl", "--data", "elsewhere")
    assert (done.status, "no world in" in done.err, "1 documents" in done.out) == (0, True, True)


async def test_the_command_line_keeps_to_the_ledgers_cap(embedder, upstream, monkeypatch):
    monkeypatch.setenv("TOOLROOMS_SPEND_CAP", "0.00002")
    assert "Spent $0.000020" in (await command("embed", "c", "--max-chars", 9)).err
    assert "daily cap" in (await command("embed", "c", "--replace")).err
    assert "no world in" in (await command("embed", "c", "--data", "data")).err
    assert not Path("data").exists()
    assert sent(upstream) == ["Tides The", "Boats A b", "Bread Flo"]


async def test_a_running_server_s_ledger_is_kept_too(embedder, game, upstream):
    await game.start(spend_cap=0.00002)
    assert (await command("embed", "c", "--max-chars", 9)).status == 0
    assert (await (await game.join("Ada"))("spend")).data["total"] == 0.00002
    assert "daily cap" in (await command("embed", "c", "--replace")).err
    assert len(upstream.seen(ROUTE)) == 1


async def test_recorded_replies(upstream, monkeypatch):
    build("c", {"a": "Hello world"})
    monkeypatch.setenv("TOOLROOMS_EMBEDDER", "openai")
    assert "OPENAI_API_KEY" in (await command("embed", "c")).err
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    upstream.on(
        "api.openai.com/v1/embeddings", sample("openai-compatible/embeddings-error-404.json"), 404
    )
    assert "does not exist" in (await command("embed", "c")).err
    upstream.on("api.openai.com/v1/embeddings", sample("openai-compatible/embeddings-base64.json"))
    assert "128 of 128 dimensions" in (await command("embed", "c")).out
    assert upstream.requests[-1].headers["authorization"] == "Bearer sk-test"

    monkeypatch.setenv("TOOLROOMS_EMBEDDER", "ollama")
    monkeypatch.setenv("TOOLROOMS_EMBED_BASE_URL", upstream.base)
    upstream.on("api/embed", sample("ollama/api-embed.json"))
    both = (await command("embed", "c")).out
    assert "nomic-embed-text: 1 vectors, int8, 768 of 768" in both
    assert "text-embedding-3-small: 1 vectors" in both
    assert await asyncio.to_thread(ids, "c", "greetings") == ["a"]


async def test_import_takes_all_or_nothing(embedder):
    def imported(values, names, dims=4):
        Path("v.f32").write_bytes(struct.pack(f"<{len(values)}f", *values))
        Path("ids.txt").write_text("\r\n".join(names), "utf-8-sig")
        flags = ["--model", "text-embedding-3-small", "--source-dims", dims]
        return run("vectors", "import", "c", "v.f32", "ids.txt", *flags)

    names, values = ["bread", "boats", "tides"], meaning("loaf") + meaning("boat") + meaning("moon")
    assert "--source-dims" in imported(values, names, dims=5).err
    assert "line 3: the corpus has no document x" in imported(values, [*names[:2], "x"]).err
    assert "vector 3 holds NaN" in imported([*values[:-1], float("nan")], names).err
    assert json.loads(run("vectors", "c", "--json").out) == []
    assert "Imported 3 vectors" in imported(values, names).out
    assert (await asyncio.to_thread(ids, "c", "lunar"))[0] == "tides"


def import_newest(name, records):
    """As someone would who embedded each document's last text, and listed bare ids."""
    build(name, records)
    newest = {record["id"]: record["text"] for record in records}
    np.array([meaning(text) for text in newest.values()], "<f4").tofile("v.f32")
    Path("ids.txt").write_text("\n".join(newest))
    flags = ["--model", "text-embedding-3-small", "--source-dims", 4]
    return run("vectors", "import", name, "v.f32", "ids.txt", *flags)


JANUARY = [
    {"id": "a", "text": "A loaf for the harbour.", "date": "2024-01-01"},
    {"id": "b", "text": "The moon over the old harbour.", "date": "2024-01-02"},
    {"id": "c", "text": "A boat left the harbour under the moon.", "date": "2024-01-03"},
]
REVISION = {"id": "a", "text": "A boat sank.", "date": "2024-06-01"}


async def test_an_import_lets_no_later_text_rank_an_earlier_one(embedder, upstream):
    assert (await asyncio.to_thread(import_newest, "ended", JANUARY)).status == 0
    assert (await asyncio.to_thread(import_newest, "whole", [*JANUARY, REVISION])).status == 0
    assert sent(upstream) == [JANUARY[0]["text"]]
    for query in ("ship", "toast harbour"):
        ended, whole = [
            await asyncio.to_thread(search, name, query, "--before", "2024-01-04")
            for name in ("ended", "whole")
        ]
        assert whole["ranking"] == "hybrid"
        assert (whole["trouble"], ranks(whole)) == ([], ranks(ended))


@pytest.mark.parametrize("change", [("build", "c", "--replace"), ("add", "c")])
@pytest.mark.parametrize("with_embedder", [True, False])
async def test_earlier_versions_that_come_after_an_import_are_embedded_or_named(
    embedder, monkeypatch, change, with_embedder
):
    await asyncio.to_thread(import_newest, "c", [*JANUARY[1:], REVISION])
    Path("all.jsonl").write_text(jsonl([*JANUARY, REVISION]))
    with monkeypatch.context() as unset:
        if not with_embedder:
            unset.delenv("TOOLROOMS_EMBEDDER")
        done = await command(*change, "all.jsonl")
    found = await asyncio.to_thread(search, "c", "harbour", "--before", "2024-01-04")
    assert found["ranking"] == ("hybrid" if with_embedder else "bm25")
    assert ("ranks by words alone" in done.err) != with_embedder


def ranks(found):
    return [(hit["docid"], hit["score"]) for hit in found["results"]]


async def test_until_earlier_versions_have_vectors_a_dated_search_is_by_words(
    embedder, game, monkeypatch
):
    with monkeypatch.context() as unset:
        unset.delenv("TOOLROOMS_EMBEDDER")
        imported = await asyncio.to_thread(import_newest, "c", [*JANUARY, REVISION])
    assert "toolrooms corpus embed c" in imported.err
    ada = await (await game.start()).join("Ada", "library")
    early, late, now = [
        await ada(f"find harbour boat engine:corpus:c complete:true {bound}")
        for bound in ("before:2024-01-04", "before:2024-06-02", "")
    ]
    assert [one.data["results"][0]["ranking"] for one in (early, late, now)] == [
        "bm25",
        "bm25",
        "hybrid",
    ]
    assert early.trouble == late.trouble  # So it does not tell whether a revision is to come.
    assert "lacks vectors" in early.trouble[0]["message"]
    assert "version" not in early.text
    assert hybrid_check(game).fix == "toolrooms corpus embed c"
    await command("embed", "c")
    again = await ada("find harbour boat engine:corpus:c before:2024-01-04")
    assert (again.data["results"][0]["ranking"], again.trouble) == ("hybrid", [])


@pytest.fixture(scope="session")
def downloaded():
    """MiniLM, downloaded once by a child process: tests themselves reach only loopback."""
    fetch = "from engine.corpus.vectors.minilm import Local, Settings; Local(Settings()).load(True)"
    done = subprocess.run([sys.executable, "-c", fetch], capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"no MiniLM: {done.stderr[-200:]}")


@pytest.mark.timeout(600)
def test_the_real_minilm_reads_past_128_tokens(downloaded, monkeypatch):
    monkeypatch.setenv("TOOLROOMS_EMBEDDER", "local")
    opening = "and so on " * 45
    build(
        "c",
        {
            "law": opening + "The court heard the appeal. " * 9,
            "pets": opening + "Cats purr and chase mice. " * 9,
        },
    )
    assert "384 of 384 dimensions" in run("embed", "c").out
    assert (ids("c", "kitten")[0], ids("c", "judge")[0]) == ("pets", "law")
