"""Clients of the service. Importing them loads no numba, and polars only once frames are used."""

from lbfnn.client.clients import AsyncClient, AsyncRemoteModel, Client, RemoteModel
from lbfnn.client.jobs import TrainingFailed

__all__ = ["AsyncClient", "AsyncRemoteModel", "Client", "RemoteModel", "TrainingFailed"]
