"""Users, roles, API keys and signing in."""

from querier.access import shapes
from querier.openapi.operation import API, JSON, TEXT, Operation, Parameter

_ADMIN = "manage_access"
_USER = API + "/user/{user}"
_ROLE = API + "/role/{role}"
_KEYS = "/api/prism/v1/apikeys"

_NAMES = {JSON: shapes.RoleNames}
_DONE = {JSON: str}
_ROLES = {JSON: dict[str, list[shapes.RolePrivilege]]}
_REDIRECT = (Parameter("query", "redirect", "Where to go next, on this server"),)

OPERATIONS = [
    Operation(f"GET {API}/user", _ADMIN, "Users and keys", {JSON: list[shapes.ListedUser]}),
    Operation(f"GET {API}/users", _ADMIN, "The same, with roles", {JSON: list[shapes.User]}),
    Operation(f"GET {API}/users/{{user}}", "read_self", "One user", {JSON: shapes.User}),
    Operation(
        f"POST {_USER}", _ADMIN, "Make a user and its password", TEXT, _NAMES, is_body_optional=True
    ),
    Operation(f"PATCH {_USER}", "edit_profile", "Edit a profile", _DONE, {JSON: shapes.Profile}),
    Operation(f"DELETE {_USER}", _ADMIN, "Delete a user", _DONE),
    Operation(f"POST {_USER}/generate-new-password", _ADMIN, "Replace a password", TEXT),
    Operation(f"GET {_USER}/role", "read_self", "A user's roles", {JSON: shapes.HeldRoles}),
    Operation(f"PUT {_USER}/role", _ADMIN, "Replace a user's roles", _DONE, _NAMES),
    Operation(f"PATCH {_USER}/role/add", _ADMIN, "Give roles", _DONE, _NAMES),
    Operation(f"PATCH {_USER}/role/remove", _ADMIN, "Take roles away", _DONE, _NAMES),
    Operation(f"GET {API}/role", _ADMIN, "Every role", _ROLES),
    Operation(f"GET {API}/roles", _ADMIN, "The same", _ROLES),
    Operation(f"GET {API}/role/default", _ADMIN, "The default role", {JSON: str | None}),
    Operation(f"PUT {API}/role/default", _ADMIN, "Set the default role", {}, {JSON: str | None}),
    Operation(f"GET {_ROLE}", _ADMIN, "One role", {JSON: shapes.Role}),
    Operation(
        f"PUT {_ROLE}",
        _ADMIN,
        "Make or replace a role",
        body={JSON: shapes.Role | list[shapes.RolePrivilege]},
    ),
    Operation(f"DELETE {_ROLE}", _ADMIN, "Delete a role"),
    Operation(f"GET {_KEYS}", _ADMIN, "Every key, masked", {JSON: list[shapes.Key]}),
    Operation(f"POST {_KEYS}", _ADMIN, "Make a key", {JSON: shapes.Key}, {JSON: shapes.NewKey}),
    Operation(
        f"POST {_KEYS}/validate",
        _ADMIN,
        "Whether a key works",
        {JSON: dict[str, bool]},
        {JSON: shapes.KeyToCheck},
    ),
    Operation(f"GET {_KEYS}/{{key}}", _ADMIN, "One key, masked", {JSON: shapes.Key}),
    Operation(f"DELETE {_KEYS}/{{key}}", _ADMIN, "Delete a key", {JSON: dict[str, str]}),
    Operation(
        f"POST {API}/session", "public", "Sign in", {JSON: shapes.SignedIn}, {JSON: shapes.Login}
    ),
    Operation(f"GET {API}/session", "read_self", "The caller", {JSON: shapes.SignedIn}),
    Operation(f"DELETE {API}/session", "public", "Sign out"),
    Operation(f"GET {API}/o/providers", "public", "Whether OIDC is on", {JSON: dict[str, bool]}),
    Operation(f"GET {API}/o/login", "public", "Begin a login", parameters=_REDIRECT, status=307),
    Operation(
        f"GET {API}/o/code",
        "public",
        "Where the provider sends a browser back",
        parameters=(
            Parameter("query", "code", "From the provider"),
            Parameter("query", "state", "From the provider", is_required=True),
        ),
        status=301,
    ),
    Operation(f"GET {API}/o/logout", "public", "End a login", parameters=_REDIRECT, status=301),
    Operation("GET /oidc-not-configured", "public", "Says that OIDC is off", TEXT, status=404),
]
