"""Documents to read."""

HTML = {"Content-Type": "text/html"}
PROSE = (
    "The harbour office publishes the height of each tide a year ahead, and the pilots who bring "
    "ships over the bar correct those figures for wind and pressure on the morning of a crossing. "
)
WALL = "<title>Just a moment...</title><body><h1>Checking your browser</h1><script>go()</script>"


def drawn(*cells):
    """A page's content, from `(x, y, text)` or `(x, y, text, size)` in the order of drawing."""
    return " ".join(
        f"BT /F {[*size, 10][0]} Tf {x} {y} Td ({text}) Tj ET" for x, y, text, *size in cells
    ).encode()


def pdf(*pages, fields=()):
    """A PDF with a page for each text or `drawn`. None is a scan: a picture and no text.

    `fields` are the entries of form fields, on the last page.
    """
    widgets = " ".join(f"{5 + 2 * len(pages) + n} 0 R" for n in range(len(fields)))
    form = f"/AcroForm << /Fields [{widgets}] >>" if fields else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids ["
        + " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
        + "] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "<< /Title (Tide tables) /CreationDate (D:20210304120000Z) >>",
    ]
    for text in pages:
        scan = "q 200 0 0 200 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 00ff> EI Q"
        content = scan if text is None else f"BT /F 4 Tf 5 100 Td ({text}) Tj ET"
        content, size = (
            (text.decode(), "600 800") if isinstance(text, bytes) else (content, "201 300")
        )
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size}] /Annots [{widgets}] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    objects += [f"<< /Type /Annot /Subtype /Widget {field} >>" for field in fields]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010d} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R /Info 4 0 R >>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()
