import pytest

from tests.support.reading import drawn, pdf
from toolrooms.engine.reading.pdf import read_pdf

ROWS = [("Vessel", "In", "Out"), ("Mary Rose", "1,200", ""), ("Tern", "", "35"), ("Auk", "7", "8")]
TABLE = "| Vessel | In | Out |\n|---|---|---|\n"
TABLE += "| Mary Rose | 1,200 |  |\n| Tern |  | 35 |\n| Auk | 7 | 8 |"
CELLS = [
    (50 + 100 * column, 700 - 14 * n, row[column])
    for column in range(3)
    for n, row in enumerate(ROWS)
    if row[column]
]
LINES = ["The harbour office publishes the height", "of each tide a year ahead, and the pilots"]
LINES += ["who bring ships over the bar correct it", "for wind."]


def text_of(*cells, fields=()):
    return read_pdf(pdf(drawn(*cells), fields=fields)).text()


@pytest.mark.parametrize("cells", [CELLS, CELLS[::-1], sorted(CELLS, key=lambda cell: -cell[1])])
def test_a_table_is_read_row_by_row_however_it_was_drawn(cells):
    assert text_of(*cells, (50, 750, "Landings", 18)) == f"# Landings\n\n{TABLE}"


def test_a_table_on_its_side_is_read_upright():
    assert read_pdf(pdf(b"0 1 -1 0 790 0 cm " + drawn(*CELLS))).text() == TABLE


def test_two_columns_of_prose_are_no_table():
    cells = [(x, 700 - 12 * n, line) for x in (50, 320) for n, line in enumerate(LINES)]
    assert text_of(*cells) == "\n\n".join([" ".join(LINES)] * 2)


def test_a_wrapped_cell_stays_one_cell():
    cells = [(50, 700, "Tern"), (150, 700, "Timber and"), (150, 688, "slate"), (300, 700, "35")]
    cells += [(50, 672, "Auk"), (150, 672, "Coal"), (300, 672, "8")]
    assert text_of(*cells) == "| Tern | Timber and slate | 35 |\n| Auk | Coal | 8 |"


def test_a_power_does_not_join_its_base():
    content = b"BT /F 10 Tf 50 700 Td (About 10) Tj /F 7 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts ( t.) Tj ET"
    assert read_pdf(pdf(content)).text() == "About 10⁶ t."


def test_a_form_has_its_values_beside_their_labels():
    fields = [
        "/FT /Tx /T (a) /V (Mary Rose) /Rect [100 695 300 712]",
        "/FT /Btn /T (b) /V /Yes /AS /Yes /AP << /N << /Yes 4 0 R >> >> /Rect [100 598 110 608]",
    ]
    text = text_of((50, 700, "Vessel:"), (50, 600, "Insured:"), fields=fields)
    assert text == "Vessel: Mary Rose\n\nInsured: [x]"
