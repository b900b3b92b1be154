"""The parts of a query node that evaluate rules and send notices."""

from functools import partial

from common.cluster.client import trusted_authorities
from common.tasks import repeat
from common.web.routes import Route
from querier.alerts.evaluation.measuring import Measurer
from querier.alerts.evaluation.watcher import Watcher
from querier.alerts.metrics import AlertMetrics
from querier.alerts.notices import outbox
from querier.alerts.notices.courier import Courier
from querier.alerts.notices.directory import Directory
from querier.alerts.notices.sending import Sender
from querier.alerts.rules.book import LOOK_EVERY_S, Book
from querier.alerts.rules.history import History
from querier.alerts.rules.state import SHARDS
from querier.alerts.service import Alerts
from querier.api.alerts.rules import AlertsApi
from querier.api.alerts.targets import TargetsApi
from querier.api.home import HomeApi
from querier.query.service import Queries
from skidway.wiring.shared import Shared

MAX_QUERY_S = 60  # A slow rule holds up others.


async def start_alerting(shared: Shared, queries: Queries) -> list[Route]:
    settings, clock, store = shared.settings, shared.clock, queries.catalog.store
    metrics = AlertMetrics(shared.registry)
    book = Book(store, clock, metrics.observe)
    metrics.watch(book.seen, clock)
    directory, history = Directory(store, book), History(store, book)
    measurer = Measurer(queries, clock, min(settings.sql_timeout, MAX_QUERY_S))
    workers = max(settings.query_workers // 2, 1)  # The rest stay free for people.
    watcher = Watcher(book, measurer, shared.guard.gate, shared.coordinator, clock, workers)
    sender = Sender(trusted_authorities(settings), clock)
    courier = Courier(book, directory, sender, metrics.attempts, clock, shared.checkpoint)
    jobs = [repeat("read the alert rules", book.read_all, LOOK_EVERY_S)]
    for number in range(SHARDS):
        for is_slow in (False, True):
            due, evaluate = partial(watcher.due, is_slow), partial(watcher.round, is_slow)
            jobs.append(book.attend(number, "evaluate alert rules", due, evaluate))
        jobs += [
            book.attend(number, "send notices", outbox.due, courier.round),
            book.attend(number, "file alerts' history", history.due, history.file),
        ]
    await shared.run(*jobs)
    alerts = Alerts(book, directory, history, measurer, watcher, shared.guard.gate, clock)
    return [
        *AlertsApi(alerts, clock).routes(),
        *TargetsApi(directory, sender, clock).routes(),
        *HomeApi(queries.catalog, alerts).routes(),
    ]
