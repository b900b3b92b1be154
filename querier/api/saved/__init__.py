"""Routes for saved queries, views and dashboards."""
