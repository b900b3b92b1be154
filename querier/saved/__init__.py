"""What users keep and share: saved queries, views and dashboards."""
