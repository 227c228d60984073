"""The use cases, as plain functions over a `Runtime`. They block unless they are `async`."""
