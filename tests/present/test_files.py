"""Each format is opened by a library that didn't write it, or read as its XML."""

import csv
import getpass
import re
import sys
import zipfile

import docx
import openpyxl
import pandas as pd
import pptx
import pytest

import bayeslogit as bl

ODD = {"a": "=1+1", "b": "R&D <50%> $_{x}\\", "c": "@home\x07"}


@pytest.fixture(scope="module")
def odd(mixed):
    return bl.brm("y ~ f + x", mixed.assign(f=mixed.f.map(ODD)), seed=1)


@pytest.fixture(scope="module")
def page(odd):
    return bl.report(odd, "f", ODD["b"], ODD["a"], caveats="Simulated & <b>odd</b>", explain=False)


def cells_of(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def assert_anonymous(path):
    with zipfile.ZipFile(path) as parts:
        properties = b"".join(
            parts.read(name) for name in parts.namelist() if re.match(r"docProps/.*xml", name)
        )
    assert not re.search(
        rf"Canny|python-|>{getpass.getuser()}<|{re.escape(path.parent.name)}", properties.decode()
    )


def test_a_slide(page, tmp_path):
    page.save(path := tmp_path / "gap.pptx")
    deck = pptx.Presentation(path)
    (slide,) = deck.slides
    shapes = {shape.name: shape for shape in slide.shapes}
    assert slide.shapes.title.text == page.headline.text and ODD["b"] in page.headline.text
    assert shapes["Caveats"].text.startswith("Simulated & <b>odd</b>.")
    assert shapes["Chart"]._element.nvPicPr.cNvPr.get("descr").startswith("Dot chart")
    assert "y ~ f + x" in slide.notes_slide.notes_text_frame.text
    edges = sorted((shape.top, shape.top + shape.height) for shape in slide.shapes)
    assert (
        sorted(flat := [round(edge, -1) for pair in edges for edge in pair]) == flat
        and flat[-1] < deck.slide_height
    )
    assert_anonymous(path)


def test_a_word_page(page, odd, tmp_path):
    page.save(path := tmp_path / "gap.DOCX")
    file = docx.Document(path)
    texts = [paragraph.text for paragraph in file.paragraphs]
    assert texts[1] == page.headline.text and "Simulated & <b>odd</b>." in texts
    assert all(shape._inline.docPr.get("descr") for shape in file.inline_shapes) and len(file.inline_shapes)
    ratio = bl.odds_ratios(odd).set_index("term").loc[f"f: {ODD['b']} vs =1+1"]
    row = next(row for row in cells_of(file.tables[1]) if row[0] == ODD["b"])
    assert row[-2:] == [f"{ratio['odds_ratio']:.2f}", f"{ratio['.lower']:.2f} to {ratio['.upper']:.2f}"]
    assert_anonymous(path)


def test_a_workbook_has_numbers_and_no_formula(odd, tmp_path):
    (result := bl.impact_ratio(odd, "f", favourable=1)).save(path := tmp_path / "rates.xlsx")
    sheet = openpyxl.load_workbook(path).active
    cells = [cell for row in sheet.iter_rows() for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s", "n"} and "=1+1" in [cell.value for cell in cells]
    rates = next(row for row in sheet.iter_rows() if row[0].value == "Raw rate")[1:4]
    assert [cell.value for cell in rates] == pytest.approx(result.table["raw_rate"].tolist())
    assert rates[0].number_format == "0.0%" and "legal verdict" in "".join(str(cell.value) for cell in cells)
    assert_anonymous(path)


def test_a_csv_file_runs_nothing_and_keeps_its_caveats(odd, tmp_path):
    (result := bl.avg_comparisons(odd, {"f": ODD["b"], "x": -1})).save(path := tmp_path / "changes.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        texts = [
            cell
            for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
            for cell in row
            if isinstance(cell, str)
        ]
    assert "'-1" in texts and not any(text.startswith(tuple("=+-@\t\r")) for text in texts)
    again = pd.read_csv(path)
    assert (
        again["estimate"].tolist() == pytest.approx(result.table["estimate"].tolist())
        and again["estimate"].min() < 0
    )
    assert "holding the rest equal" in again.iloc[0, -1]


def test_latex_is_escaped(odd, tmp_path):
    bl.model_table(odd).save(path := tmp_path / "model.tex")
    text = path.read_text(encoding="utf-8")
    assert (
        r"\quad R\&D \textless{}50\%\textgreater{} \$\_\allowbreak{}\{x\}\textbackslash{} & " in text
        and "\x07" not in text
    )
    rows = text.split(r"\endhead")[1].split(r"\bottomrule")[0].strip().splitlines()
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {4}


@pytest.mark.parametrize("ending", [".html", ".docx", ".xlsx", ".csv", ".tex"])
def test_only_our_own_file_is_replaced(odd, tmp_path, ending):
    result, path = bl.headline(odd, "x", 1, 0), tmp_path / f"gap{ending}"
    result.save(path)
    result.save(path)
    if ending in (".docx", ".xlsx"):
        edited = docx.Document(path) if ending == ".docx" else openpyxl.load_workbook(path)
        if ending == ".docx":
            edited.core_properties.last_modified_by = "an analyst"
        else:
            edited.properties.lastModifiedBy = "an analyst"
        edited.save(path)
    else:
        path.write_text("name,salary\n")
    before = path.read_bytes()
    with pytest.raises(bl.BayesLogitError, match="won't be overwritten"):
        result.save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_other_endings_and_a_missing_extra_are_refused(odd, page, tmp_path, monkeypatch):
    for name in ("gap.pdf", "gap", "gap.xlsx"):
        with pytest.raises(bl.BayesLogitError, match=r"\.html, \.docx or \.pptx"):
            bl.report(odd, "x", 1, 0, path=tmp_path / name)
    with pytest.raises(bl.BayesLogitError, match=r"\.csv or \.tex"):
        page.headline.save(tmp_path / "gap.pptx")
    monkeypatch.setitem(sys.modules, "pptx", None)
    monkeypatch.delitem(sys.modules, "bayeslogit.documents.slide", raising=False)
    with pytest.raises(bl.BayesLogitError, match=r'pip install "\.\[office\]"'):
        page.save(tmp_path / "gap.pptx")
    assert not list(tmp_path.iterdir())
