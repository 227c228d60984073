"""The models that MLServer serves. This file runs in MLServer's environment."""

import numpy as np
from gmr import GMM
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceRequest, InferenceResponse


class Nothing(MLModel):
    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        return InferenceResponse(model_name=self.name, outputs=[])


class Mixture(MLModel):
    """The last column, from one tensor that holds all the others."""

    async def load(self) -> bool:
        own = {key: np.array(value) for key, value in self.settings.parameters.extra.items()}
        self.gmm = GMM(len(own["weights"]), own["weights"], own["centers"], own["covariances"])
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        x = NumpyCodec.decode_input(payload.inputs[0])
        y = self.gmm.predict(np.arange(x.shape[1]), x)
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("y", y)])
