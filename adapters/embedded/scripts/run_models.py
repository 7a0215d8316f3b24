"""Run `cli.main` of the package in a folder, without putting its neighbours on the import path."""

import importlib
import importlib.util
import sys
from pathlib import Path

NAME = "local_models"

if __name__ == "__main__":
    spec = importlib.util.spec_from_file_location(NAME, Path(sys.argv[1], "__init__.py"))
    assert spec and spec.loader
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[NAME])
    sys.exit(importlib.import_module(f"{NAME}.cli").main(sys.argv[2:]))
