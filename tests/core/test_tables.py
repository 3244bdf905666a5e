import gzip

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectrig.config.manifest import read_manifest
from affectrig.config.questionnaire import read_items
from affectrig.errors import FaultList, UserError
from affectrig.io.files import decode
from affectrig.io.tables import read_table, write_table
from tests.lab import FAULTS, needs_faults
from tests.lab.studies import write

CLEAN = "file,label,valence,note\nłąka.jpg,positive,7.25,zażółć\n猫.jpg,negative,2.5,\n"
EXPECTED = [("łąka", "positive", 7.25, {"note": "zażółć"}), ("猫", "negative", 2.5, {"note": ""})]


def entries(path):
    faults = FaultList()
    found = read_manifest(path, faults)
    faults.raise_any()
    return [(entry.id, entry.label, entry.valence, entry.columns) for entry in found]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace("7.25", "7,25").replace("2.5", "2,5").encode(),
        CLEAN.replace("7.25", '"7,25"').encode(),
        CLEAN.replace("file,label", " File , LABEL").replace("positive", "Positive").encode(),
        ("My pictures,,,\n\n" + CLEAN.replace("\n", "\n,,,\n")).encode(),
        ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
        CLEAN.replace("łąka.jpg", "pictures\\łąka.jpg").encode(),
    ],
)
def test_a_manifest_reads_alike_however_it_was_saved(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content)
    assert entries(tmp_path / "m.csv") == EXPECTED


@pytest.mark.parametrize("note", ["旱昆锤付", "俯岸帮谤", "Toë Mäbé-Muçröfô"])
def test_a_short_text_in_utf_8_is_never_taken_for_another_encoding(tmp_path, note):
    (tmp_path / "m.csv").write_bytes(f"file,note\na.jpg,{note}\n".encode())
    assert entries(tmp_path / "m.csv")[0][3] == {"note": note}


@pytest.mark.parametrize("text", ["1,250.5", "1.250,5", "1\xa0250,5", "１２５０．５", "1250,5", "1.2505e3"])
def test_a_number_reads_alike_however_it_is_spelt(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(f"file;valence\ne\u0301.jpg;{text}\n".encode())
    assert entries(tmp_path / "m.csv")[0][2] == 1250.5


def test_a_workbook_reads_like_its_csv(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("second")
    for row in (["Title"], [], ["file", "label", "valence", "note"], ["łąka.jpg", "positive", 7.25, "zażółć"]):
        sheet.append(row)
    sheet.append(["猫.jpg", "negative", 2.5])
    book.save(tmp_path / "m.xlsx")
    assert entries(tmp_path / "m.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("file,valence\na.jpg,7,25\n", "line 2: the row has 3 cells"),
        ("file,valence\na.jpg,high\n", "line 2: valence is 'high'"),
        ("file\na.jpg\nb/A.png\n", "line 3: the id 'A' is also on line 2"),
        ("picture\na.jpg\n", "lacks a header row with 'file'"),
        ("file,File\na,b\n", "two columns"),
        ('file,label\na.jpg,"positive\nb.jpg,negative\n', "line 2: a quote is opened"),
        ("file\n", "0 stimuli"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, told):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(UserError, match=told):
        entries(tmp_path / "m.csv")


def test_written_text_is_no_formula_and_reads_back_as_it_was(tmp_path):
    write_table(tmp_path / "t.csv", [{"a": "=SUM(A1)", "b": "-1.5"}])
    assert (tmp_path / "t.csv").read_text() == "a,b\n'=SUM(A1),-1.5\n"
    assert read_table(tmp_path / "t.csv", ["a"])[0].cells == {"a": "=SUM(A1)", "b": "-1.5"}


@given(st.binary(max_size=60) | st.text(',;\t"\n\r\0 a1.', max_size=40).map(str.encode))
def test_any_bytes_give_rows_or_a_message(tmp_path, tail):
    (tmp_path / "m.csv").write_bytes(b"file,valence\n" + tail)
    try:
        assert entries(tmp_path / "m.csv")
    except UserError as error:
        assert "m.csv" in str(error)


def test_nuls_that_pad_a_cell_are_no_part_of_it(tmp_path):
    (tmp_path / "t.csv").write_text("file,label\na.png,positive\0\0\nb.png,positive\n")
    assert [row["label"] for row in read_table(tmp_path / "t.csv", ["file"])] == ["positive"] * 2


@needs_faults
@pytest.mark.parametrize(("name", "text"), [("items_de.csv", "Ich bin müde"), ("items_es.csv", "Tengo sueño")])
def test_excels_plain_csv_is_read_in_the_western_code_page(name, text):
    assert read_items(FAULTS / "code-page" / name)[0].text == text


@pytest.mark.parametrize(
    ("language", "encoding", "note"),
    [
        ("de", "cp1252", "müde"),
        ("pl", "cp1250", "zażółć"),
        ("ja", "cp932", "表示が悲しい"),
        ("ru", "cp1251", "грусть"),
        ("zh-TW", "cp950", "悲傷"),
        ("pt_BR", "cp1252", "emoção"),
    ],
)
def test_a_table_that_is_not_unicode_is_read_in_the_code_page_of_its_study(tmp_path, language, encoding, note):
    (tmp_path / "manifests").mkdir()
    (tmp_path / "study.yaml").write_text(f"format: 1\nlanguage: {language}  # of the participants\n")
    (tmp_path / "manifests" / "m.csv").write_bytes(f"file,note\r\na.jpg,{note}\r\n".encode(encoding))
    assert entries(tmp_path / "manifests" / "m.csv")[0][3] == {"note": note}


def test_bytes_that_the_code_page_lacks_are_refused_in_a_table_but_not_in_a_vendors_file(tmp_path):
    data = "file,note\na.jpg,悲しい、とても\n".encode("cp932")
    (tmp_path / "m.csv").write_bytes(data)
    with pytest.raises(UserError, match=r"line 2: the text is neither Unicode nor in cp1252.*CSV UTF-8"):
        entries(tmp_path / "m.csv")
    assert decode(data)[1] == "cp1252" and decode(b"EDA (\xb5S)") == ("EDA (µS)", "cp1252")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("first_line", ["", "sep=;\r\n"])
def test_a_table_is_written_back_as_it_was_saved(tmp_path, encoding, first_line):
    path, text = tmp_path / "t.csv", first_line + "name;height;note\r\nZoë;1,75;müde, aber wach\r\n"
    path.write_bytes(text.encode(encoding))
    write_table(path, [*(row.cells for row in read_table(path, ["name"])), {"name": "Åsa", "height": 1.6}])
    assert path.read_bytes() == (text + "Åsa;1,6;\r\n").encode(encoding)


def test_a_table_becomes_utf_8_when_its_code_page_lacks_a_character(tmp_path):
    (tmp_path / "t.csv").write_bytes("name\nZoë\n".encode("cp1252"))
    write_table(tmp_path / "t.csv", [{"name": "Zoë"}, {"name": "Łucja"}])
    assert (tmp_path / "t.csv").read_bytes() == "name\nZoë\nŁucja\n".encode("utf-8-sig")


def test_a_compressed_table_reads_like_the_plain_one(tmp_path):
    (tmp_path / "m.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert entries(tmp_path / "m.csv.gz") == EXPECTED
    (tmp_path / "m.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    with pytest.raises(UserError, match="cannot be unpacked"):
        entries(tmp_path / "m.csv.gz")


def test_a_table_over_the_limit_is_refused_before_its_rows_are_split(tmp_path):
    header, unclosed_quote = "file" + ",x" * 999 + "\n", '"a\n'
    (tmp_path / "m.csv").write_text(header + unclosed_quote + "a\n" * 9_999)
    with pytest.raises(UserError, match="over the limit of 10,000,000 cells"):
        read_table(tmp_path / "m.csv", ["file"])
    (tmp_path / "m.csv").write_text("file" + "," * 999 + "\na.jpg\n" + ",,\r\n" * 10_000)
    assert len(read_table(tmp_path / "m.csv", ["file"])) == 1, "empty rows do not count"
    (tmp_path / "m.csv").write_text("file\n" + "a\n" * 5001 + unclosed_quote)
    with pytest.raises(UserError, match="over the limit of 5,000 rows"):
        entries(tmp_path / "m.csv")


@pytest.mark.parametrize(("stray", "column"), [("Z1048576", "26"), ("XFD1048576", "16,384")])
def test_a_stray_cell_in_a_workbook_is_found_without_loading_the_sheet(tmp_path, stray, column):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "file", "a.jpg"
    book.active[stray].number_format = "0.0"
    book.save(tmp_path / "m.xlsx")
    assert len(entries(tmp_path / "m.xlsx")) == 1, "a format alone is no cell"
    book.active[stray] = "x"
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(UserError, match=f"row 1,048,576 and column {column}.*stray cell"):
        entries(tmp_path / "m.xlsx")


WORDS = "text,label,valence\njoy,positive,8.2\nwar,negative,2.2\n"


@pytest.mark.parametrize("row", ["Total,,10.4", "TOTAL:,2,", "Mean,,5.2", "Grand Total,,", "```"])
def test_a_spreadsheets_summary_row_is_no_word_to_show(tmp_path, row):
    (tmp_path / "m.csv").write_text(WORDS + row)
    with pytest.raises(UserError, match=r"line 4: the last row, '.*', looks like a summary"):
        entries(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "text", [WORDS + "total,neutral,5.2", WORDS + "mean,negative,2.4", WORDS + "sum,,\ngift,,", "text\njoy\nwar\ntotal"]
)
def test_total_and_mean_can_be_words_to_show(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    assert [entry[0] for entry in entries(tmp_path / "m.csv")] == [row.split(",")[0] for row in text.split()[1:]]


@pytest.mark.parametrize(
    ("text", "told"),
    [("text,reverse\nCalm,yes\nTense,no\nTotal,", "looks like a summary"), ("text,inverted\nCalm,yes", "'reverse'")],
)
def test_a_questionnaire_that_would_be_scored_wrongly_is_refused(tmp_path, text, told):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(UserError, match=told):
        read_items(tmp_path / "items.csv")


@pytest.mark.parametrize("cell", ["sounds/b.wav", "sounds", "a.wav"], ids=["missing", "a folder", "in another folder"])
def test_a_listed_file_is_found_from_the_tables_folder_or_refused_with_its_line(tmp_path, monkeypatch, cell):
    sound = write(tmp_path / "tables" / "sounds" / "a.wav", "a sound")
    monkeypatch.chdir(sound.parent)  # the working directory must not count
    found, faulty = read_table(write(tmp_path / "tables" / "files.csv", f"file\nsounds/a.wav\n{cell}"), ["file"])
    assert found.existing_file("file").samefile(sound)
    with pytest.raises(UserError, match=rf"files\.csv, line 3: there is no file '{cell}'\. Give its path from"):
        faulty.existing_file("file")
