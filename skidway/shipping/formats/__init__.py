"""Turn the bytes of a log file into the bodies of requests. docs/formats.md is the manual.

    options.ParseOptions      the flags; it imports nothing heavy
    layout.Layout, Origin     what a shipper saves so that a resend gives the same body
    detection.detect          once for each file, given its start
    encoding.whole_events     where to cut a chunk
    encoding.encode           a chunk as a request to POST /api/v1/ingest
    preview.preview           the events of such a request, as they would be stored

The request founds its stream with a time column, and suits a stream that exists with any or none.
"""
