"""Put the operations together as OpenAPI 3.1."""

import re
from importlib.metadata import version
from typing import Any

import msgspec

from querier.openapi import (
    access,
    alerts,
    budgets,
    cluster,
    console,
    iceberg,
    ingesting,
    protocols,
    reading,
    rejected,
    removal,
    saved,
    streams,
    workload,
)
from querier.openapi.operation import TEXT, Content, Operation

GROUPS = {
    "Ingest": ingesting.OPERATIONS,
    "Protocols": protocols.OPERATIONS,
    "Refused records": rejected.OPERATIONS,
    "Reading": reading.OPERATIONS,
    "Saved objects": saved.OPERATIONS,
    "Budgets and running queries": budgets.OPERATIONS,
    "Workload": workload.OPERATIONS,
    "Streams": streams.OPERATIONS,
    "Deleting and restoring": removal.OPERATIONS,
    "Iceberg": iceberg.OPERATIONS,
    "Access": access.OPERATIONS,
    "Alerts": alerts.OPERATIONS,
    "Cluster": cluster.OPERATIONS,
    "Console": console.OPERATIONS,
}

_SECURITY = {
    "basic": {"type": "http", "scheme": "basic"},
    "bearer": {"type": "http", "scheme": "bearer"},
    "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    "session": {"type": "apiKey", "in": "cookie", "name": "session"},
}

_ERROR = "Why not, in plain text or in the protocol's own shape. Retry after a 503."


def document() -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    paths: dict[str, dict[str, Any]] = {}
    for tag, operations in GROUPS.items():
        for operation in operations:
            method, path = operation.route.split()
            described = {"tags": [tag], **_describe(operation, schemas)}
            paths.setdefault(path, {})[method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Skidway", "version": version("skidway")},
        "security": [{name: []} for name in _SECURITY],
        "paths": paths,
        "components": {
            "securitySchemes": _SECURITY,
            "schemas": schemas,
        },
    }


def _describe(operation: Operation, schemas: dict[str, Any]) -> dict[str, Any]:
    in_path = [
        {"in": "path", "name": name, "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", operation.route)
    ]
    others = [
        {
            "in": parameter.place,
            "name": parameter.name,
            "description": parameter.description,
            "required": parameter.is_required,
            "schema": _schema(parameter.type, schemas),
        }
        for parameter in operation.parameters
    ]
    described: dict[str, Any] = {
        "operationId": "_".join(re.findall("[a-z0-9]+", operation.route.lower())),
        "summary": operation.summary,
        "x-permission": operation.permission,
        "parameters": in_path + others,
        "responses": {
            str(operation.status): {
                "description": "Success",
                "content": _content(operation.reply, schemas),
            },
            "default": {"description": _ERROR, "content": _content(TEXT, schemas)},
        },
    }
    if operation.body:
        content = _content(operation.body, schemas)
        described["requestBody"] = {"required": not operation.is_body_optional, "content": content}
    if operation.permission == "public":
        described["security"] = []
    return described


def _content(content: Content, schemas: dict[str, Any]) -> dict[str, Any]:
    return {
        media_type: {} if shape is None else {"schema": _schema(shape, schemas)}
        for media_type, shape in content.items()
    }


def _schema(shape: Any, schemas: dict[str, Any]) -> dict[str, Any]:
    [schema], named = msgspec.json.schema_components(
        [shape], ref_template="#/components/schemas/{name}"
    )
    schemas |= named
    return schema
