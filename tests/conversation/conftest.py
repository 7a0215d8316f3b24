import pytest
from actions.conftest import till
from actions.till import Till

__all__ = ["till"]


@pytest.fixture
def kind():
    return Till
