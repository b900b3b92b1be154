"""From request bodies to Arrow tables that fit the stream's schema."""
