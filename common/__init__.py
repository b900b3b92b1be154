"""What ingestors and query nodes must agree on."""
