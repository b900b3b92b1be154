"""Remember what fsync has promised, so that a power cut can take away the rest.

The memory is made of links alone, which need no room on a full disk: for each folder, a hard link
to every file that it held when last synced, and for each file, a link named by its synced size.
"""

import os
import shutil
import threading
from pathlib import Path
from urllib.parse import quote


class Disk:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self._memory = self.root.with_name(f"{self.root.name}-synced")
        self._lock = threading.Lock()

    def note_fsync(self, descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        if path.is_relative_to(self.root):
            with self._lock:
                self._note(path)

    def cut_power(self, random):
        """Each folder, and each file's tail, has reached the disk only as far as chance says."""
        survivors = self.root.with_name(f"{self.root.name}-survivors")
        self._rebuild(self.root, survivors, random)
        for folder in self.root, self._memory:
            shutil.rmtree(folder, ignore_errors=True)
        survivors.rename(self.root)
        for path in [self.root, *self.root.rglob("*")]:
            self._note(path)

    def _note(self, path):
        self._memory.mkdir(exist_ok=True)
        if not path.is_dir():
            status, draft = path.stat(), self._memory / "draft"
            draft.unlink(missing_ok=True)
            draft.symlink_to(str(status.st_size))
            draft.replace(self._memory / str(status.st_ino))
            return
        listing = self._listing(path)
        listing.mkdir(exist_ok=True)
        entries = {entry.name: entry for entry in os.scandir(path)}
        for name, entry in entries.items():
            draft = self._memory / "draft"
            draft.unlink(missing_ok=True)
            try:
                draft.symlink_to("folder") if entry.is_dir() else draft.hardlink_to(entry.path)
            except FileNotFoundError:
                continue
            draft.replace(listing / name)
        for gone in {old.name for old in listing.iterdir()} - entries.keys():
            (listing / gone).unlink()

    def _listing(self, folder):
        return self._memory / quote(f"/{folder.relative_to(self.root)}", safe="")

    def _rebuild(self, folder, target, random):
        target.mkdir()
        source = folder if folder.is_dir() and random.random() < 0.3 else self._listing(folder)
        for entry in sorted(source.iterdir()) if source.is_dir() else []:
            if entry.is_symlink() or entry.is_dir():
                self._rebuild(folder / entry.name, target / entry.name, random)
                continue
            data, synced = entry.read_bytes(), self._memory / str(entry.stat().st_ino)
            size = min(len(data), int(str(synced.readlink())) if synced.is_symlink() else 0)
            size = random.choice([size, size, random.randint(size, len(data))])
            (target / entry.name).write_bytes(data[:size])
