import codecs

import pytest

from tests.support.reading import PROSE, pdf
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.extraction import extract

SAID = {
    "cp1252": "L’été dernier, le maître a goûté une crème brûlée près de la forêt – délicieuse.",
    "latin1": "Die Größe der Brücke überrascht, während die Fähre täglich über den Fluss fährt.",
    "cp1250": "Příliš žluťoučký kůň úpěl ďábelské ódy a večer se vrátil domů přes řeku a les.",
    "cp1251": "Вчера вечером в городе прошёл сильный дождь, и река вышла из берегов у моста.",
    "koi8-r": "Вчера вечером в городе прошел сильный дождь, и река вышла из берегов у моста.",
    "cp1253": "Χθες το βράδυ έβρεξε πολύ στην πόλη και το ποτάμι πλημμύρισε κοντά στη γέφυρα.",
    "shift_jis": "昨日の夜は町に強い雨が降り、橋の近くで川の水があふれました。今朝は晴れています。",
    "euc-jp": "昨日の夜は町に強い雨が降り、橋の近くで川の水があふれました。今朝は晴れています。",
    "gbk": "昨天晚上城里下了一场大雨，河水在桥的附近漫了出来。今天早上天气已经转晴，人们开始清理。",
    "euc-kr": "어젯밤 도시에 큰 비가 내려 다리 근처에서 강물이 넘쳤습니다. 오늘 아침은 맑습니다.",
    "utf-8": "Zażółć gęślą jaźń, 東京, Åse and an emoji 🌊.",
}


def page(text, head=""):
    return f"<html><head>{head}<title>T</title></head><body><p>{text}</p></body></html>"


def text_of(body, kind="text/html"):
    return extract(body, kind, "https://example.org/").text


@pytest.mark.parametrize("charset", SAID)
@pytest.mark.parametrize("told_by", ["header", "meta", "nothing"])
def test_a_charset_is_found_wherever_it_is_told(charset, told_by):
    head = f'<meta charset="{charset}">' if told_by == "meta" else ""
    kind = f"text/html; charset={charset}" if told_by == "header" else "text/html"
    assert text_of(page(SAID[charset], head).encode(charset), kind) == SAID[charset]


@pytest.mark.parametrize(
    ("body", "kind", "said"),
    [
        (codecs.BOM_UTF8 + page("Café").encode(), "text/html; charset=koi8-r", "Café"),
        ("Café".encode("utf-16"), "text/plain", "Café"),
        (page("Café").encode(), "text/html; charset=base64", "Café"),
        (page("①番").encode("cp932"), "text/html; charset=Shift_JIS", "①番"),
        ("Дождь ".encode() * 2 + b"\xff", "text/plain; charset=utf-8", "Дождь Дождь \ufffd"),
    ],
)
def test_labels_are_read_as_a_browser_reads_them(body, kind, said):
    assert text_of(body, kind) == said


def test_title_and_date_come_from_html_json_and_pdf():
    dated = '<meta property="article:published_time" content="2021-03-04T09:00:00Z">'
    for body, kind, said in [
        (page(PROSE, dated).replace(">T<", ">Tide tables<").encode(), "text/html", "pilots"),
        (b'{"title":"Tide tables","date":"2021-03-04","a":"\\u00e5"}', "application/json", "å"),
        (pdf("High water at noon"), "application/octet-stream", "High water at noon"),
    ]:
        title, text, published = extract(body, kind, "https://example.org/")
        assert (title, f"{published:%F}") == ("Tide tables", "2021-03-04") and said in text


@pytest.mark.parametrize(
    "body", [b"PK\3\4\x14\0\0\0\x08\0" + bytes(range(256)), bytes(500), pdf("cut")[:60]]
)
def test_what_is_not_text_is_unreadable(body):
    with pytest.raises(Unreadable):
        text_of(body, "application/octet-stream")
