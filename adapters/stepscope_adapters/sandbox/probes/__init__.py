"""Code that is loaded into a check's Python and node processes, to log what their test runners do.

Each line of the log is a JSON object with a `run` and an `event`:

    start     `runner` began, or its script did. It is `optional` if that script is also a program
    test      one result: `name`, `title`, `status`, and where known `file`, `line`, `reason` and `stack`
    exit      `process.exit` was called from `stack`
    finish    the runner came to its own end
    cancel    it was not asked to run tests

A `stack` is a list of [file, text of the line].
"""
