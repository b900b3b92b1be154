"""The console's own files."""

from querier.api.console import MEDIA_TYPES
from querier.openapi.operation import Operation

OPERATIONS = [
    Operation(
        "GET /console/{file}",
        "public",
        "A script, style sheet or image of the console",
        dict.fromkeys(MEDIA_TYPES.values()),
    )
]
