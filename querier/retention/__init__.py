"""Rows and streams leave: by retention, by a filter, or by way of the trash."""
