from actions.conftest import till

__all__ = ["till"]
