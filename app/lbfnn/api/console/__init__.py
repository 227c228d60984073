"""The web console: static files that call the public API from the browser."""

from lbfnn.api.console.serving import install

__all__ = ["install"]
