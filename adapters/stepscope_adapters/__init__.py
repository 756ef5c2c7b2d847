"""This package connects stepscope to the outside: model APIs, the browser, the sandbox and more."""
