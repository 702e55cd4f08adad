"""Lists and folders of entries, as people keep them."""

import io
import zipfile

import polars as pl
import pytest
from PIL import Image

import prefrank as pr
from prefrank.reading.builders.entries import study_entries

EXPECTED = [("Zoë Ash", "One, two;\n\nthree"), ("007", "Four")]


def word_file(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml", f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        )
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'item,text\nZoë Ash,"One, two;\n\nthree"\n007,Four\n'.encode(),
        'Name;Essay\r\nZoë Ash ;"One, two;\r\n\r\nthree"\r\n;\r\n007;Four\r\n'.encode("utf-8-sig"),
        'Essays, spring term\t\t\n\nID\tTitle\tText\n1\tZoë Ash\t"One, two;\n\nthree"\n2\t007\tFour'.encode(
            "utf-16"
        ),
        'Essay,Body\nZoë Ash,"One, two;\n\nthree"\n007,Four\n'.encode("cp1252"),
        rb'[{"name": "Zo\u00eb Ash", "text": "One, two;\n\nthree"}, {"name": "007", "text": "Four"}]',
    ],
    ids=["plain", "excel", "titled", "windows", "json"],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert [(entry.name, entry.text) for entry in study_entries(tmp_path / "list")] == EXPECTED


def test_a_workbook_and_a_frame(tmp_path):
    frame = pl.DataFrame(EXPECTED, ["Entry", "Text"], orient="row")
    frame.write_excel(tmp_path / "list.xlsx")
    for source in (tmp_path / "list.xlsx", frame, frame.to_pandas(), frame.to_dicts()):
        assert [(entry.name, entry.text) for entry in study_entries(source)] == EXPECTED


@pytest.mark.parametrize("header", ["", "item\n", "Entry name\n"])
def test_names_alone_keep_their_spaces(tmp_path, header):
    (tmp_path / "list.txt").write_text(f"{header}Red wine\nWhite wine\nPale ale\n")
    names = ["Red wine", "White wine", "Pale ale"]
    assert [entry.name for entry in study_entries(tmp_path / "list.txt")] == names
    assert [entry.name for entry in study_entries(names)] == names


def test_with_prompts_the_model_is_the_name():
    rows = {
        "id": [1, 2],
        "question_id": 81,
        "question": "Why?",
        "model_id": ["x", "y"],
        "response": ["So.", None],
    }
    assert [(x.name, x.prompt, x.text) for x in study_entries(rows)] == [
        ("x", "Why?", "So."),
        ("y", "Why?", ""),
    ]


def picture(kind):
    Image.effect_noise((64, 64), 50).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("suffix", "kind"), [("png", "PNG"), ("jpg", "JPEG"), ("png", "JPEG"), ("svg", None)]
)
def test_a_picture_must_be_whole(tmp_path, suffix, kind):
    whole, path = picture(kind) if kind else b"<svg><circle/></svg>", tmp_path / f"kim.{suffix}"
    path.write_bytes(whole)
    assert len(study_entries(tmp_path)) == 1
    for damaged in (whole[: len(whole) // 2], b"", picture("TIFF")):
        path.write_bytes(damaged)
        with pytest.raises(pr.PrefrankError, match=f"kim.{suffix} is damaged"):
            study_entries(tmp_path)


def test_a_folder(tmp_path):
    folder = tmp_path / "essays"
    (folder / "late").mkdir(parents=True)
    files = {
        "kim.txt": "\ufeffCafé\r\nlife\r\n".encode(),
        "kim.PNG": picture("PNG"),
        "lee.docx": word_file("One", "Two"),
    }
    files |= dict.fromkeys(
        ("late/max.pdf", ".DS_Store", "~$lee.docx", "Thumbs.db", "links.csv", "study.db"), b"x"
    )
    for name, content in files.items():
        (folder / name).write_bytes(content)
    (tmp_path / "private.txt").write_text("Mine")
    (folder / "nat.txt").symlink_to(tmp_path / "private.txt")
    assert [(x.name, x.text, [file.suffix for file in x.files]) for x in study_entries(folder)] == [
        ("kim", "Café\nlife", [".png"]),
        ("late/max", "", [".pdf"]),
        ("lee", "One\n\nTwo", [".docx"]),
    ]


def test_every_bad_row_is_named(tmp_path):
    (folder := tmp_path / "form").mkdir()
    (tmp_path / "private.txt").write_text("Mine")
    (folder / "cut.docx").write_bytes(word_file("One")[:40])
    with (folder / "huge.wav").open("wb") as huge:
        huge.truncate(50_000_001)
    rows = "ash,,One\nash,,Two\n,,Three\nbay,absent.png,\nelm,../private.txt,\n"
    rows += "fir,cut.docx,\noak,huge.wav,\nyew,,a,b\n"
    (folder / "list.csv").write_text(f"item,file,text\n{rows}")
    with pytest.raises(pr.PrefrankError) as error:
        study_entries(folder / "list.csv")
    causes = [
        "in line 2 too",
        "no name",
        "absent.png",
        "outside",
        "damaged Word",
        "limit of 50 MB",
        "4 cells",
    ]
    for line, (text, cause) in enumerate(zip(str(error.value).splitlines(), causes, strict=True), 3):
        assert f"line {line}: " in text
        assert cause in text


def test_only_a_web_address_becomes_a_link():
    links = ["www.example.org", "javascript:alert(1)", None]
    with pytest.warns(pr.PrefrankWarning, match="shown as text"):
        entries = study_entries(
            {"item": list("xyz"), "link": links, "image": [None, None, "https://example.org/z"]}
        )
    assert [(entry.link, entry.text) for entry in entries] == [
        ("https://www.example.org", ""),
        ("", "javascript:alert(1)"),
        ("https://example.org/z", ""),
    ]
