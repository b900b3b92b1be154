"""A relay in front of the bucket or Redis, in which faults can be switched on."""

import asyncio
from contextlib import suppress
from threading import Thread

from deploy.processes import free_port

READS, WRITES = (b"GET /", b"HEAD /"), (b"PUT /", b"POST /", b"DELETE /")
FAILURE = b"HTTP/1.1 500 Internal Server Error\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


class Wire:
    def __init__(self, target_port, random):
        self.port = free_port()
        self.is_cut = False
        self.delay_s = 0
        self.failing = 0  # The share of HTTP requests that get a 500.
        self.losing = 0  # The share of successful HTTP writes whose reply is lost.
        self.lost_replies = 0
        self._target_port = target_port
        self._random = random
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1", self.port))
        Thread(target=self._loop.run_forever, daemon=True).start()

    async def _relay(self, client, to_client):
        is_write = False

        async def requests():
            nonlocal is_write
            while (data := await client.read(2**18)) and not self.is_cut:
                if data.startswith(READS + WRITES):
                    is_write = data.startswith(WRITES)
                    await asyncio.sleep(self._random.random() * self.delay_s)
                    if self._random.random() < self.failing:
                        to_client.write(FAILURE)
                        return
                to_server.write(data)

        async def replies():
            while (data := await server.read(2**18)) and not self.is_cut:
                is_success = is_write and data.startswith(b"HTTP/1.1 2")
                if is_success and self._random.random() < self.losing:
                    self.lost_replies += 1
                    return
                to_client.write(data)

        async def until_either_ends(direction):
            with suppress(OSError):
                await direction
            to_client.close()
            to_server.close()

        try:
            server, to_server = await asyncio.open_connection("127.0.0.1", self._target_port)
        except OSError:
            to_client.close()
        else:
            await asyncio.gather(*map(until_either_ends, (requests(), replies())))
