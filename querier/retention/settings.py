"""The trash's settings. docs/retention.md describes them."""

from pydantic import Field

from common.settings import Environment


class TrashSettings(Environment):
    restore_window: float = Field(7 * 24 * 3600, ge=0, le=10**9)
