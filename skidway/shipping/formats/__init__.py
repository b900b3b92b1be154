"""Turn the bytes of a log file into the bodies of requests. docs/formats.md is the manual.

`detecting` makes a `layout` of a file's start and the user's `options`. By that, `encoding` cuts a
chunk between `events`, has one of the `syntaxes` read them, and packs a request. The same layout
and bytes always give the same request. `preview` shows what it would store.
"""
