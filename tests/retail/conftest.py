import json

import pytest

from hindgate.domains import retail


@pytest.fixture
def shop(tmp_path):
    shop = retail.Shop(f"sqlite:///{tmp_path / 'shop.db'}")
    shop.load(retail.sample.rows())
    return shop


@pytest.fixture
def db_folder(tmp_path):
    """The sample shop in tau-bench's format."""
    folder = tmp_path / "db"
    folder.mkdir()
    for name, document in retail.sample.documents().items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder
