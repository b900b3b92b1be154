"""A headless Firefox for the console's tests and benchmark, set to reach nothing but loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService

from deploy.processes import free_port
from deploy.programs import program

WIDTH, HEIGHT = 1440, 900

# geckodriver turns off updates, telemetry and the like. These are the rest.
PREFERENCES: dict[str, str | int | bool] = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    # Fewer processes, for small machines.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


@contextmanager
def browser(folder: Path, time_zone: str = "UTC") -> Iterator[Firefox]:
    """Its profile, its log and what it downloads are all in `folder`."""
    programs = program("firefox").parent
    options = FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp" / "firefox")
    options.add_argument("-headless")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(folder)}
    for name, value in (PREFERENCES | downloads).items():
        options.set_preference(name, value)  # type: ignore[arg-type]
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "TZ": time_zone,
        "LD_LIBRARY_PATH": str(programs.parent / "lib"),
        "MOZ_CRASHREPORTER_DISABLE": "1",
        "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
    }
    # Given the driver's path, Selenium does not run its manager, which would go online.
    service = FirefoxService(
        str(programs / "geckodriver"), free_port(), env=env, log_output=str(folder / "browser.log")
    )
    with Firefox(options, service) as driver:
        frame = driver.execute_script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
        driver.set_window_size(WIDTH + frame[0], HEIGHT + frame[1])
        yield driver


def sign_in(driver: Firefox, url: str, username: str = "admin", password: str = "admin") -> None:
    """Get a session's cookie, without loading the console."""
    driver.get(f"{url}/api/v1/liveness")
    reply = httpx.post(
        f"{url}/api/v1/session",
        json={"username": username, "password": password},
        trust_env=False,
        timeout=60,
    )
    cookie = reply.raise_for_status().cookies["session"]
    driver.add_cookie({"name": "session", "value": cookie, "path": "/", "httpOnly": True})
