"""A query worker: `python -m querier.engine SOCKET MEMORY_BYTES SCRATCH_DIR`."""

import logging
import os
import pickle
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from select import select

from querier.engine.errors import explain
from querier.engine.session import Session
from querier.query.messages import (
    LENGTH,
    Accumulate,
    Call,
    FindTables,
    Note,
    Noted,
    Noting,
    Plan,
    Request,
    Run,
    pack,
)

IDLE_S = 30


def serve(channel: socket.socket, session: Session) -> None:
    incoming = channel.makefile("rb")

    def read(size: int) -> bytes:
        if len(data := incoming.read(size)) < size:
            raise ConnectionError
        return data

    while True:
        if not select([channel], [], [], IDLE_S)[0]:
            session.rest()
        (size,) = LENGTH.unpack(read(LENGTH.size))
        message = pickle.loads(read(size))
        request, noting = message if isinstance(message, Noted) else (message, None)
        for reply in _replies(session, request):
            channel.sendall(b"".join(pack(reply)))
        note = _conclude(session, noting)
        if noting:
            channel.sendall(b"".join(pack(note)))


def _conclude(session: Session, noting: Noting | None) -> Note | None:
    with suppress(BaseException):  # The history must fail no query, and a panic is no Exception.
        return session.conclude(noting)
    return None


def _replies(session: Session, request: Request) -> Iterator[object]:
    try:
        match request:
            case FindTables(sql, now):
                yield session.planner.find_tables(sql, now)
            case Plan():
                yield session.plan(request)
            case Accumulate():
                yield session.accumulate(request)
            case Run():
                yield from session.run(request)
            case Call(job):
                yield job()
    except Exception as error:
        plan = request if isinstance(request, Plan) else getattr(request, "plan", None)
        schemas = [stream.schema for stream in plan.unpacked()[1].values()] if plan else []
        yield explain(error, schemas, is_running=not isinstance(request, FindTables | Plan))


def _exit_with_server(scratch: Path) -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main() -> None:
    descriptor, memory_bytes, scratch = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    logging.disable()  # sqlglot warns of syntax that it does not know, which is no fault here.
    with suppress(OSError):  # If Linux runs out of memory, let it take a worker, not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    session = Session(memory_bytes, scratch)  # Before the watcher, which may remove its folder.
    watcher = threading.Thread(target=_exit_with_server, args=[scratch], daemon=True)
    watcher.start()
    with suppress(ConnectionError):
        serve(socket.socket(fileno=descriptor), session)
    watcher.join()


if __name__ == "__main__":
    main()
