import pytest


@pytest.fixture
def save(tmp_path):
    def write(name, text, encoding="utf-8", newline="\n"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
        return tmp_path / name

    return write
