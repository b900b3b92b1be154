"""Put a notice into words, and into each kind of target's shape.

Values from logs stay text: they cannot begin a line, nor mention or link in Slack.
"""

import html
import re

import msgspec

from common.clock import HOUR, MINUTE, rfc3339
from querier.alerts.notices.targets import Target
from querier.alerts.rules.definition import Number
from querier.alerts.rules.draft import shortened
from querier.alerts.rules.state import Group, Labels, Notice

# Alertmanager ends an alert that it has not heard of for this long. Ends are sent reliably, so it
# can be long enough that an outage of the query nodes resolves nothing.
ALERT_LIFETIME = HOUR
MAX_LABELS_CHARS = 300

_JSON = "application/json"
_HEADINGS = {"failing": "CANNOT BE EVALUATED", "recovered": "EVALUATED AGAIN", "repeat": "FIRING"}


def body_for(target: Target, notice: Notice, now: int) -> tuple[str, bytes]:
    """The media type and the body."""
    if target.type == "alertManager":
        return _JSON, msgspec.json.encode(_alerts(notice, now))
    if target.type == "slack":
        plain = dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False)
        return _JSON, msgspec.json.encode({"text": html.escape(text(notice), quote=False)} | plain)
    if target.format == "json":
        return _JSON, msgspec.json.encode(_document(notice))
    return "text/plain; charset=utf-8", text(notice).encode()


def text(notice: Notice) -> str:
    heading = _HEADINGS.get(notice.kind, notice.kind.upper())
    lines = [f"[{heading}] {notice.title} ({notice.severity})", notice.detail]
    if notice.kind == "failing" and notice.failure:
        lines += (
            f"Error: {notice.failure.message}",
            "Until that ends it neither fires nor resolves.",
        )
    lines += map(_reading, notice.groups)
    if more := notice.group_count - len(notice.groups):
        lines.append(f"... and {more} more groups")
    if notice.query:
        lines += [
            f"Fires when {notice.condition}, on {', '.join(notice.streams)}",
            f"Query: {' '.join(notice.query.split())}",
            f"Rule {notice.rule}, at {rfc3339(notice.at)[:19]}Z",
        ]
    return "\n".join(map(_printable, filter(None, lines)))


def _reading(group: Group) -> str:
    value = _number(group.value)
    labels = ", ".join(f"{k}={msgspec.json.encode(v).decode()}" for k, v in group.labels.items())
    return f"Value: {value}" + (f" for {shortened(labels, MAX_LABELS_CHARS)}" if labels else "")


def _number(value: Number | None) -> str:
    return "none" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def _document(notice: Notice) -> dict[str, object]:
    return {
        "kind": notice.kind,
        "at": rfc3339(notice.at),
        "alertId": notice.rule,
        "title": notice.title,
        "severity": notice.severity,
        "datasets": notice.streams,
        "groups": [{"labels": group.labels, "value": group.value} for group in notice.groups],
        "groupCount": notice.group_count,
        "text": text(notice),
    }


def _alerts(notice: Notice, now: int) -> list[dict[str, object]]:
    """Labels are an alert's identity, so all that can change while it fires is an annotation."""
    has_ended = notice.kind in ("resolved", "closed", "recovered")

    def alert(status: str, labels: Labels, since: int, summary: str) -> dict[str, object]:
        own = {
            "alertname": notice.title,
            "alert_id": notice.rule,
            "severity": notice.severity,
            "stream": ",".join(notice.streams),
            "status": status,
        }
        annotations = {
            "summary": _printable(summary),
            "condition": notice.condition,
            "query": notice.query,
            "detail": notice.detail,
        }
        end = max(notice.at, since) if has_ended else now + ALERT_LIFETIME
        return {
            "labels": _with_group(own, labels),
            "annotations": {name: value for name, value in annotations.items() if value},
            "startsAt": rfc3339(since),
            "endsAt": rfc3339(end),
        }

    if notice.kind == "test":
        return [alert("test", {}, now, notice.detail) | {"endsAt": rfc3339(now + MINUTE)}]
    alerts = [
        alert("triggered", group.labels, group.firing_since or notice.at, _reading(group))
        for group in notice.groups
    ]
    if failure := notice.failure:
        alerts.append(alert("failing", {}, failure.since, f"Not evaluated: {failure.message}"))
    return alerts


def _with_group(own: dict[str, str], group: Labels) -> dict[str, str]:
    labels = dict(own)
    for column, value in group.items():
        name = re.sub(r"\W", "_", column, flags=re.ASCII)
        while name in labels or not name[:1].isalpha():
            name = f"group_{name}"
        labels[name] = "null" if value is None else value
    return labels
