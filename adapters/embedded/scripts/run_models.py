"""Run the model server's command line: `run_models.py PACKAGE_FOLDER COMMAND ...`.

The package is loaded from its folder, so that its neighbours stay off the import path.
"""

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
    cli = importlib.import_module(f"{NAME}.cli")
    sys.exit(cli.main(sys.argv[2:]))
