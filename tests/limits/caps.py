"""Guards against runaway. They are far above what the work needs, and are no test of speed."""

from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

MEMORY_CAP_BYTES = 2 * 2**30
CPU_CAP_S = 40


def _usage(root):
    """Of the process and all below it."""
    memory = cpu = 0
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                memory += process.memory_info().rss
                cpu += sum(process.cpu_times()[:4])  # With that of children that have ended.
    return memory, cpu


@contextmanager
def capped(pid, memory_bytes=MEMORY_CAP_BYTES, cpu_s=CPU_CAP_S):
    """A process of ours that passes a cap is killed, so that it harms no other test."""
    root, is_over, breaches = psutil.Process(pid), Event(), []
    cpu_before = _usage(root)[1]

    def watch():
        while not breaches and not is_over.wait(0.05):
            memory, cpu = _usage(root)
            if memory > memory_bytes or cpu - cpu_before > cpu_s:
                breaches.append(f"{memory >> 20} MiB and {cpu - cpu_before:.1f} s of CPU")
                with suppress(psutil.NoSuchProcess):
                    for process in [*root.children(recursive=True), root]:
                        process.kill()

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
        assert not breaches, f"over a cap, at {breaches[0]}"
