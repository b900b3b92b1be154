"""Install the programs that tests and benchmarks run, into the checkout. It needs only Python."""

import asyncio
import fcntl
import os
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools"

PACKAGES = {
    "redis-server": "redis-server >=8,<9",
    "minio": "minio-server >=2025.1.20",
    "nginx": "nginx >=1.26",
    "curl": "curl",
    "wrk": "wrk",
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server >=1.34",
    "kubectl": "kubernetes-client >=1.34",
    "biome": "biome >=2.4,<2.5",
    # Firefox's package does not ask for the libraries and fonts that it needs.
    "firefox": "firefox >=140; geckodriver; gtk3; alsa-lib; dbus; fonts-conda-forge",
    "weed": "seaweedfs >=4.18",
    "azurite-blob": "nodejs >=22,<23",
}

# What conda-forge lacks comes from npm, with the Node.js above.
NPM_PACKAGES = {"azurite-blob": "azurite@3.37.0"}


def program(name: str) -> Path:
    """The path of the program, which is installed on first use."""
    prefix = TOOLS / name
    prefix.mkdir(parents=True, exist_ok=True)
    with (TOOLS / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            print(f"Installing {name} from conda-forge", flush=True)
            asyncio.run(_install(PACKAGES[name], prefix))
            if name in NPM_PACKAGES:
                _install_from_npm(NPM_PACKAGES[name], prefix)
            (prefix / "installed").touch()
    return next(path for folder in ("sbin", "bin") if (path := prefix / folder / name).exists())


async def _install(package: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], package.split("; "), virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, execute_link_scripts=False, show_progress=False)


def _install_from_npm(package: str, prefix: Path) -> None:
    quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    subprocess.run(
        ["npm", "install", "--global", f"--prefix={prefix}", "--ignore-scripts", *quiet, package],
        env=os.environ | {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or PACKAGES:
        program(name)
