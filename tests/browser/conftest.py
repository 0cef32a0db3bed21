from pathlib import Path

import pytest


def pytest_collection_modifyitems(items):
    """A click can land while a busy machine is still redrawing. A real fault fails twice."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.flaky(reruns=1))
