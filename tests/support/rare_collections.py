"""A pytest plugin that spares the garbage collector the frameworks' millions of objects.

A test that needs a collection still gets one from gc.collect().
"""

import gc

gc.set_threshold(50_000)


def pytest_collection_finish() -> None:
    gc.freeze()


def pytest_unconfigure() -> None:
    """Or extensions would report as leaks what the last collections could not reach."""
    gc.unfreeze()
