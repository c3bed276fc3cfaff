import pytest

from toolrooms.engine.failures import Unreadable
from toolrooms.engine.reading.wikitext import readable


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("{{convert|6|ft|4|in|m}}", "6 ft 4 in"),
        ("{{convert|20|by|30|m}}", "20 by 30 m"),
        ("{{cvt|5|-|7|km2|sqmi|0|abbr=on}}", "5–7 km²"),
        ("{{convert|-3|C|1}} and {{convert|2+1/2|e6acre}}", "-3 °C and 2 1/2 million acre"),
        ("1914{{ndash}}18{{snd}}war", "1914–18 – war"),
        ("{{val|4.2|0.1|e=-6|u=m}}", "4.2 ± 0.1×10⁻⁶ m"),
        ("4×10<sup>6</sup>, 3{{e|8}}, 2{{frac|1|2}}, {{frac|3|1|4}}", "4×10⁶, 3×10⁸, 2 1/2, 3 1/4"),
        ("{{US$|5 million}} {{GBP|3}} {{formatnum:1234}}", "US$5 million £3 1234"),
        ("{{birth date and age|df=y|1950|03|04}}", "4 March 1950"),
        ("{{death date and age|2001|5|6|1950|3|4}}", "6 May 2001 (born 4 March 1950)"),
        ("{{as of|2010|6|lc=y}} {{dts|2020-01-02}}", "as of June 2010 2020-01-02"),
        ("He is {{age|1950|3|4}} in {{CURRENTYEAR}}", "He is [age: 1950 3 4] in [CURRENTYEAR]"),
        ("{{sort|009|Nine}} {{sortname|Ada|Quill}} {{hs|7}}{{nts|1,200}}", "Nine Ada Quill 1,200"),
        ('<span style="display:none">0007</span>7', "7"),
        ("{{coord|51|30|N|0|7|W|type:city}}", "51°30′N 0°7′W"),
        ("Kane {{goal|12||45}}", "Kane 12, 45"),
        ("At {{never heard of|Eastby|pier=3}}.", "At Eastby (pier: 3)."),
        ("Tide{{cn|date=May 2020}}{{sfn|Quill|2001}}<ref>{{cite web|title=T}}</ref>.", "Tide."),
        ("{{Use dmy dates}}\n{{Main|Tides}}\n{{Harbours of Eastby}}\nTide", "Tide"),
        ("Tide{{efn|Since 1993.}}", "Tide [Note: Since 1993.]"),
        ("# a\n# b\n#* c\n# d", "1. a\n2. b\n  - c\n3. d"),
        (
            "{{Election box candidate|party=Harbour Party|votes=18,204|percentage=51.3}}",
            "- party: Harbour Party; votes: 18,204; percentage: 51.3",
        ),
        ("{{Results start}}\n|-\n| Ada || 7\n{{Results end}}\nAfter", "| Ada | 7 |\n\nAfter"),
        (
            "Lead. == Data == {| |- ! A !! B |- | 1 | 2 |} End",
            "Lead.\n\n## Data\n\n| A | B |\n|---|---|\n| 1 | 2 |\n\nEnd",
        ),
    ],
)
def test_it_reads_as_a_reader_would_see_it(source, shown):
    assert readable(source).text == shown


def test_boxes_headings_and_captions_are_in_the_text_but_not_the_lead():
    article = readable(
        "{{Infobox river|length={{convert|5|km|mi}}|image=X.png|mouth={{ubl|Eastby|Westby}}}}"
        "[[File:X.png|thumb|The weir]]'''Avon''' flows.\n=== Data ===\n* one"
    )
    assert (article.name, article.lead) == ("Avon", "Avon flows.")
    assert article.text == (
        "length: 5 km\nmouth: Eastby; Westby\n\n[Picture: The weir]\n\n"
        "Avon flows.\n\n### Data\n\n- one"
    )


def test_merged_cells_keep_each_figure_under_its_heading():
    source = """{| class=wikitable
|+ Trade
|-
! rowspan=2 | Port !! colspan="2" | Tons
|-
! In !! Out
|-
| rowspan=2 | Eastby || 1 || 2<br>3
|-
| colspan=2 {{n/a}}
|-
| Westby || || 4
|}"""
    assert readable(source).text.split("\n") == [
        "Trade",
        "",
        "| Port | Tons | Tons |",
        "| Port | In | Out |",
        "|---|---|---|",
        "| Eastby | 1 | 2; 3 |",
        "| Eastby | n/a |  |",
        "| Westby |  | 4 |",
    ]


def test_merged_cells_cannot_fill_the_memory():
    with pytest.raises(Unreadable, match="merged cells"):
        readable("{|\n|rowspan=999|" + "x" * 20_000 + "\n|-\n|a" * 999 + "\n|}")


def test_struck_text_is_marked():
    assert readable("It costs <s>£80</s> £70.").text == "It costs ~~£80~~ £70."
