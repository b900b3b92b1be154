"""The write-ahead log: frames, in segments, in epochs, in the staging directory."""
