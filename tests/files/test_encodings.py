import gzip
import io
import zipfile

import pytest

from hindgate.adapters.files.text import read_text
from hindgate.core import InputError

SENTENCES = [
    "Il pacco è arrivato ieri.",
    "Die Größe passt nicht, bitte zurückschicken.",
    "Доставка задерживается на два дня.",
    "订单 1042 将在 3 月 14 日送达。",
    "ご注文 1042 は 3 月 14 日に届きます。",
    "سيصل الطلب يوم الخميس.",
]


def read(tmp_path, raw):
    """Return the text of a file with these bytes, and the notices."""
    notices = []
    (tmp_path / "a.txt").write_bytes(raw)
    return read_text(tmp_path / "a.txt", notices.append), notices


def docx():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/document.xml", "<w:t>No soy.</w:t>")
    return file.getvalue()


@pytest.mark.parametrize("text", SENTENCES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_utf_8_and_any_file_with_a_mark_are_read_with_no_notice(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        *("", "a", "€1", "éé", "näytetään", "为xattr", "\u00d7 ★", "A#`Bo0]w", "1+AGE-2"),
        *("BMW is the car.", "Page one\fPage two", '<meta charset="windows-1252"> café'),
    ],
)
def test_short_or_odd_utf_8_is_still_utf_8(tmp_path, text):
    assert read(tmp_path, text.encode()) == (text, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, encoding) for text in SENTENCES for encoding in ("utf_16_le", "utf_16_be")),
        *((text, "cp1252") for text in (*SENTENCES[:2], "It costs £5.", "Ivo isn\u2019t here.", "Un café")),
    ],
)
def test_a_guessed_encoding_is_named_in_a_notice(tmp_path, text, encoding):
    read_back, [notice] = read(tmp_path, text.encode(encoding))
    assert read_back == text
    assert f"was read as {encoding}." in notice


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_at_the_end_of_a_long_file_is_seen(tmp_path, encoding):
    text = "No soy.\n" * 50_000 + "Zoë runs the café.\n"
    assert read(tmp_path, text.encode(encoding))[0] == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-be"])
def test_the_end_of_file_mark_of_dos_is_dropped(tmp_path, encoding):
    assert read(tmp_path, "No soy for Zoë.\r\n\x1a".encode(encoding))[0] == "No soy for Zoë.\n"


@pytest.mark.parametrize(
    "raw",
    [
        pytest.param(docx(), id="docx"),
        pytest.param(b"%PDF-1.7\nNo soy.", id="pdf"),
        pytest.param(rb"{\rtf1\ansi No soy.}", id="rtf"),
        pytest.param(gzip.compress(b"0123456789abcdef" * 9, mtime=0), id="gzip"),
        pytest.param(bytes(range(256)), id="binary"),
        pytest.param(SENTENCES[2].encode("cp1251"), id="cp1251"),
        pytest.param(SENTENCES[4].encode("cp932"), id="cp932"),
        pytest.param("Zoë pays 5 €".encode()[:-1], id="cut in a letter"),
    ],
)
def test_other_files_are_refused_with_the_fix(tmp_path, raw):
    with pytest.raises(InputError, match="is not text in UTF-8, UTF-16 or Windows-1252; save or export it"):
        read(tmp_path, raw)
