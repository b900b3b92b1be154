"""The console in a real browser: the time to its first rows, and its frames while scrolling."""

from collections.abc import Iterator
from statistics import median, quantiles

from selenium.webdriver import Firefox

from bench import load, systems
from bench.events import batches
from deploy.browser import browser, sign_in

EXPLORE = "#/explore?stream=logs&from=1h"
OPENINGS = 9
SCROLLED_ROWS = 100_000
ROW_PX = 24
WHEEL_PX, FLING_PX = 120, 1200  # A frame: a fast wheel, and two screens of rows.
WHEEL_FRAMES = 300

# Ends after the frame that has the rows. With a hash, the clock starts as that is set.
FIRST_ROWS = """
    const [hash, done] = arguments, began = hash ? performance.now() : 0;
    if (hash) location.hash = hash;
    const look = () => document.querySelector(".rows .grid-row")
        ? setTimeout(() => done(performance.now() - began))
        : requestAnimationFrame(look);
    requestAnimationFrame(look);
"""
AT_REST = """
    const [selector, done] = arguments;
    const look = () => document.querySelector(selector) ? done() : setTimeout(look, 50);
    look();
"""
SCROLL = """
    const [step, distance, done] = arguments, grid = document.querySelector(".grid");
    const end = grid.scrollTop + distance, frames = [];
    let before = null, stalls = 0;
    const frame = () => {
        const now = performance.now(), top = grid.scrollTop;
        if (before) frames.push(now - before);
        before = now;
        grid.scrollTop += step;
        stalls += grid.scrollTop === top;
        grid.scrollTop < end ? requestAnimationFrame(frame) : done([frames, stalls]);
    };
    requestAnimationFrame(frame);
"""


def run(events: list[bytes]) -> Iterator[str]:
    with systems.standalone() as system, systems.scratch() as folder:
        load.send_batches(system, batches(events, 1000))
        system.flush()
        with browser(folder) as driver:
            yield from _measure(driver, system.querier.url, len(events))


def _measure(driver: Firefox, url: str, events: int) -> Iterator[str]:
    driver.set_script_timeout(300)
    sign_in(driver, url)
    linked, switched = [], []
    for _ in range(OPENINGS):
        driver.get("about:blank")
        driver.get(f"{url}/{EXPLORE}")
        linked.append(driver.execute_async_script(FIRST_ROWS, None))
        driver.execute_async_script(AT_REST, ".total")
        driver.execute_script("location.hash = '#/sql'")
        driver.execute_async_script(AT_REST, ".state a")
        switched.append(driver.execute_async_script(FIRST_ROWS, EXPLORE))
        driver.execute_async_script(AT_REST, ".total")
    yield (
        f"First rows of {events:,} events, median and longest ms: "
        f"in an open console {median(switched):.0f}, {max(switched):.0f}; "
        f"from a link, with loading the console {median(linked):.0f}, {max(linked):.0f}"
    )
    far = min(SCROLLED_ROWS, events // 2) * ROW_PX
    for step, distance in [(FLING_PX, far), (WHEEL_PX, WHEEL_PX * WHEEL_FRAMES)]:
        frames, stalls = driver.execute_async_script(SCROLL, step, distance)
        cuts = quantiles(frames, n=100, method="inclusive")
        yield (
            f"Scrolling {distance // ROW_PX:,} rows at {step // ROW_PX} a frame, ms a "
            f"frame: median {cuts[49]:.0f}, 99th percentile {cuts[98]:.0f}, longest "
            f"{max(frames):.0f}; {stalls} of {len(frames):,} frames waited for rows"
        )
