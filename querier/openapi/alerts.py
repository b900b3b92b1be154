"""Alert rules, their targets, and the policy on targets."""

from typing import Annotated

from msgspec import Meta

from querier.alerts.notices.policy import Policy
from querier.alerts.notices.targets import Target
from querier.alerts.rules.definition import Condition, Definition
from querier.alerts.rules.history import MAX_EVENTS
from querier.alerts.shapes import Alert, AlertEvent, AlertPreview, AlertSummary
from querier.api.alerts import rules, targets
from querier.openapi.operation import JSON, TEXT, Operation, Parameter

_READ, _MANAGE, _ADMIN = "read_alerts", "manage_alerts", "manage_target_policy"
_ALERT, _DEFINITION = {JSON: Alert}, {JSON: Definition}
_TARGET, _POLICY = {JSON: Target}, {JSON: Policy}


def _limit(most: int) -> Parameter:
    return Parameter("query", "limit", "100 by default", Annotated[int, Meta(ge=1, le=most)])


OPERATIONS = [
    Operation(
        f"GET {rules.ALL}",
        _READ,
        "The rules, the most urgent first",
        {JSON: list[AlertSummary]},
        parameters=(
            Parameter("query", "tags", "Only rules with one of these, separated by commas"),
            Parameter("query", "offset", "How many to skip", Annotated[int, Meta(ge=0)]),
            _limit(1000),
        ),
    ),
    Operation(f"POST {rules.ALL}", _MANAGE, "Create a rule", _ALERT, _DEFINITION),
    Operation(f"GET {rules.ALL}/list_tags", _READ, "The rules' tags", {JSON: list[str]}),
    Operation(
        f"POST {rules.ALL}/preview",
        _READ,
        "Evaluate a rule without saving it",
        {JSON: AlertPreview},
        {JSON: Condition},
    ),
    Operation(f"GET {rules.ONE}", _READ, "A rule and its state", _ALERT),
    Operation(f"PUT {rules.ONE}", _MANAGE, "Replace a rule", _ALERT, _DEFINITION),
    Operation(f"DELETE {rules.ONE}", _MANAGE, "Delete a rule and its history", TEXT),
    Operation(
        f"GET {rules.ONE}/history",
        _READ,
        "A rule's events, the newest first",
        {JSON: list[AlertEvent]},
        parameters=(_limit(MAX_EVENTS),),
    ),
    Operation(f"PATCH {rules.ONE}/enable", _MANAGE, "Evaluate a rule again", _ALERT),
    Operation(f"PATCH {rules.ONE}/disable", _MANAGE, "Stop evaluating a rule", _ALERT),
    Operation(
        f"PATCH {rules.ONE}/update_notification_state",
        _MANAGE,
        "Mute or unmute a rule",
        _ALERT,
        {JSON: rules.Muting},
    ),
    Operation(f"PUT {rules.ONE}/evaluate_alert", _MANAGE, "Evaluate a rule now", _ALERT),
    Operation(f"GET {targets.ALL}", _READ, "The targets", {JSON: list[targets.ListedTarget]}),
    Operation(f"POST {targets.ALL}", _MANAGE, "Create a target", _TARGET, _TARGET),
    Operation(f"GET {targets.ONE}", _READ, "A target", {JSON: targets.ListedTarget}),
    Operation(f"PUT {targets.ONE}", _MANAGE, "Replace a target", _TARGET, _TARGET),
    Operation(f"DELETE {targets.ONE}", _MANAGE, "Delete a target that no rule uses", _TARGET),
    Operation(f"POST {targets.ONE}/test", _MANAGE, "Send a test notice", {JSON: targets.Trial}),
    Operation(f"GET {targets.POLICY}", _ADMIN, "Where targets may be", _POLICY),
    Operation(f"PUT {targets.POLICY}", _ADMIN, "Set where targets may be", _POLICY, _POLICY),
]
