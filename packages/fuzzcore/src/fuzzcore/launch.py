"""Starts a tool as a process of its own."""

import atexit
import gc
from importlib import import_module


def launch(module: str, *, collect_after: int) -> None:
    """Runs the module's `main`, which is imported only once the collector is tuned.

    Imports and runs make many small objects and next to no cycles. Looking for cycles as often as
    Python does by default, and once more at exit, would take a quarter of their time. So they are
    sought only after `collect_after` new objects.
    """
    gc.set_threshold(collect_after)
    atexit.register(gc.freeze)
    import_module(module).main()
