import random
from math import log
from pathlib import Path

import pytest

from tests.support.corpora import HARBOUR, build, ids, jsonl, run, search


@pytest.mark.parametrize(("k1", "b"), [(2, 0.75), (6, 1), (0, 0)])
def test_scores_are_bm25_by_the_book(monkeypatch, k1, b):
    draw = random.Random(1)
    words = [f"w{n}" for n in range(30)]
    docs = {str(n): draw.choices(words, k=draw.randrange(40)) for n in range(300)}
    docs["long"] = ["w1"] * 300 + ["w2"]
    build("c", {docid: " the ".join(text) for docid, text in docs.items()})
    monkeypatch.setenv("TOOLROOMS_CORPUS_K1", str(k1))
    monkeypatch.setenv("TOOLROOMS_CORPUS_B", str(b))

    average = sum(map(len, docs.values())) / len(docs)
    expected = dict.fromkeys(docs, 0.0)
    for word in ("w1", "w2", "w2", "w7"):
        holders = {docid: text for docid, text in docs.items() if word in text}
        idf = log(1 + (len(docs) - len(holders) + 0.5) / (len(holders) + 0.5))
        for docid, text in holders.items():
            count = text.count(word)
            expected[docid] += idf * count / (count + k1 * (1 - b + b * len(text) / average))
    every = search("c", "w1 w2 w2 w7", "--k", 400)["results"]
    assert {h["docid"]: h["score"] for h in every} == pytest.approx(
        {d: s for d, s in expected.items() if s}
    )
    assert [h["score"] for h in every] == sorted((h["score"] for h in every), reverse=True)
    assert search("c", "w1 w2 w2 w7", "--offset", 5)["results"] == every[5:10]

    plain = {h["docid"]: h["score"] for h in search("c", "w1 w2", "--k", 400)["results"]}
    quoted = search("c", '"w1 the w2"', "--k", 400)["results"]
    boosted = {h["docid"] for h in quoted if h["score"] > plain[h["docid"]]}
    assert boosted == {d for d, text in docs.items() if " w1 w2 " in f" {' '.join(text)} "}


def test_a_phrase_boosts_and_its_words_still_match_alone():
    build(
        "c",
        {
            "apart": "lock lock of time",
            "held": "a long note on time locks and much else",
            "one": "time",
            "x": "key",
        },
    )
    assert ids("c", "time lock")[0] == "apart"
    assert ids("c", '"time lock"') == ids("c", "“time lock”") == ["held", "apart", "one"]
    assert ids("c", '"time key"') == ids("c", "time key")


def test_stray_punctuation_in_a_query_is_no_syntax():
    build("c", HARBOUR)
    for query in (
        'moon" OR',
        "NOT moon",
        "+moon*",
        "text:moon",
        "(moon",
        "moon'; DROP TABLE texts;--",
        '""moon\0',
    ):
        assert ids("c", query) == ["tides"], query
    nothing = search("c", "to be or not to be ?")
    assert (nothing["results"], nothing["trouble"][0]["kind"]) == ([], "adjusted")


def test_words_are_found_however_they_are_written():
    texts = {
        "cafes": "Un Cafe\u0301 noir",
        "lodz": "ŁÓDŹ",
        "strasse": "Die Straße",
        "running": "She runs",
        "ada": "Ada’s",
        "fish": "ﬁsh",
        "ＡＢＣ": "abc",
        "図書館": "東京の図書館で読む",
        "猫": "我喜欢猫和狗",
        "도서관": "도서관에서",
        "हिन्दी": "हिन्दी भाषा",
        "gpu": "高速なGPUを使う",
        "skies": "sky",
    }
    padding = "Ünrelated ﬂuff… " * 40
    build("c", {query: f"{padding}{text} {padding}" for query, text in texts.items()})
    for query, text in texts.items():
        (hit,) = search("c", query)["results"]
        assert hit["docid"] == query
        assert text.replace("e\u0301", "é") in hit["snippet"][:80]


def test_the_window_is_where_most_of_the_query_is():
    filler = "Nothing happens here. " * 5000
    build("c", {"a": f"Comets and comets. {filler}The comet's tail was dying. {filler}A tail."})
    snippet = search("c", "comet tails die")["results"][0]["snippet"]
    assert "comet's tail was dying" in snippet[:80]
    assert 280 <= len(snippet) <= 340 and snippet.endswith("here.")


def test_get_reads_past_the_cap_and_stays_text():
    build("c", {"../a": "x" * 4000 + "the \x1b[31mend"})
    assert "Characters 0 to 4000 of 4012. Next: --offset 4000" in run("get", "c", "../a").out
    assert run("get", "c", "../a", "--offset", 4000).out.startswith("the end\n")
    assert run("get", "c", "../a", "--offset", 5000).status == 2
    assert run("get", "c", "b").status == 1
    assert search("c", "end")["results"][0]["snippet"] == "…end"


def test_queries_give_a_trec_run():
    build("c", {"a b": "sea sea", "7": "sea moon"})
    Path("q.jsonl").write_text(jsonl([{"qid": 1, "text": "sea"}, {"_id": "x", "text": "moon"}]))
    rows = [line.split() for line in run("search", "c", "--queries", "q.jsonl").out.splitlines()]
    assert [row[:4] for row in rows] == [
        ["1", "Q0", "a%20b", "1"],
        ["1", "Q0", "7", "2"],
        ["x", "Q0", "7", "1"],
    ]
    assert float(rows[0][4]) > float(rows[1][4])
    assert run("search", "c").status == 2
