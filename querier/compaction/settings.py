"""Compaction's settings. docs/storage.md describes them."""

from pydantic import Field

from common.settings import Environment


class CompactionSettings(Environment):
    summary_min_rows: int = Field(8192, ge=0)  # Fewer are scanned faster than a summary is opened.
