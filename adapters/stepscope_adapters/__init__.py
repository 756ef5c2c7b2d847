"""The outside world: model APIs, the browser, the sandbox and the built-in suites."""
