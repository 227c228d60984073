"""The HTTP layer: thin routes over the services and the model."""

from lbfnn.api.app import create_app, lifespan

__all__ = ["create_app", "lifespan"]
