"""Time our code and a peer's side by side."""

import time
import tracemalloc


def best_times(*tasks, seconds=1.5):
    """The least time of each task. They take turns, so that a slow moment hurts them alike."""
    for task in tasks:
        task()
    best = [float("inf")] * len(tasks)
    for _ in range(3):
        for index, task in enumerate(tasks):
            deadline = time.perf_counter() + seconds / 3 / len(tasks)
            finish = 0.0
            while finish < deadline:
                start = time.perf_counter()
                task()
                finish = time.perf_counter()
                best[index] = min(best[index], finish - start)
    return best


def peak_megabytes(task):
    tracemalloc.start()
    task()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def heading(title):
    print(f"\n| {title} | peer | ours | peer's | ratio | target |\n|---|---|---|---|---|---|")


def show(work, peer, ours, theirs, target=None):
    ratio = theirs / ours
    verdict = "" if target is None else f"{target:.3g}×" + (" missed" if ratio < target else "")
    times = f"{_duration(ours)} | {_duration(theirs)}"
    print(f"| {work} | {peer} | {times} | {float(f'{ratio:.3g}'):g}× | {verdict} |", flush=True)


def compare(work, ours, peers, target=None):
    """Print our time beside that of the fastest of the named peers."""
    our_time, *their_times = best_times(ours, *peers.values())
    theirs, peer = min(zip(their_times, peers, strict=True))
    show(work, peer, our_time, theirs, target)


def _duration(seconds):
    value, unit = (seconds * 1e3, "ms") if seconds < 1 else (seconds, "s")
    return f"{value:.3g} {unit}"
