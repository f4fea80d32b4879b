"""The state extension's convolutional VAE over 64×64 RGB frames."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

LATENTS = 32
_KERNELS = (4, 2)
_BATCH = 32
_RARE = 0.01  # a colour with less than this share of a frame is taken for a sprite's
_SPRITE_WEIGHT = 10


def encode(frames: Any, layers: Sequence[Any]) -> Any:
    """Encode (B, 64, 64, 3) pictures in torch, or in NumPy, which is far quicker on a single frame.

    The two convolutions have strides as large as their kernels, so each is one product over patches.
    """
    count = len(frames)
    for size, weights, bias in zip(_KERNELS, layers[0::2], layers[1::2], strict=False):
        side = frames.shape[1] // size
        patches = frames.reshape(count, side, size, side, -1).swapaxes(2, 3).reshape(count * side * side, -1)
        hidden = patches @ weights + bias
        frames = (hidden * (hidden > 0)).reshape(count, side, side, -1)
    return frames.reshape(count, -1) @ layers[-2] + layers[-1]


class Unpatches(nn.Linear):
    """This is a transposed convolution whose stride is its kernel, on channels-last pictures."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs, outputs * size**2)
        self._size = size

    def forward(self, input: Tensor) -> Tensor:
        count, side, size = len(input), input.shape[1], self._size
        patches = super().forward(input).reshape(count, side, side, size, -1).transpose(2, 3)
        return patches.reshape(count, side * size, side * size, -1)


class Vae(nn.Module):
    """This variational autoencoder compresses a 64×64 RGB frame into `LATENTS` numbers."""

    def __init__(self) -> None:
        super().__init__()
        shapes = [(3 * 4 * 4, 16), (16 * 2 * 2, 24), (8 * 8 * 24, 2 * LATENTS)]
        self.encoder = nn.ModuleList(nn.Linear(*shape) for shape in shapes)
        self.decoder = nn.Sequential(
            *(nn.Linear(LATENTS, 128), nn.ELU(), nn.Linear(128, 8 * 8 * 32), nn.ELU()),
            *(nn.Unflatten(1, (8, 8, 32)), Unpatches(32, 32, 2), nn.ELU(), Unpatches(32, 3, 4)),
        )

    def posterior(self, frames: Tensor) -> tuple[Tensor, ...]:
        """Return the mean and the log variance for (B, 64, 64, 3) values between 0 and 1."""
        return encode(frames, self._layers()).chunk(2, dim=1)

    def frozen_encoder(self) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from (B, 64, 64, 3) bytes to the (B, LATENTS) means."""
        first, *middle, weights, bias = (layer.detach() for layer in self._layers())
        means = (first / 255, *middle, weights[:, :LATENTS], bias[:LATENTS])
        return partial(encode, layers=[layer.contiguous().numpy() for layer in means])

    def _layers(self) -> list[Tensor]:
        return [parameter.t() for parameter in self.encoder.parameters()]

    def loss(self, thumbnails: np.ndarray) -> Tensor:
        """Return the negative evidence bound. Rare colours weigh more, or the player would be left out."""
        frames = torch.from_numpy(thumbnails) / 255
        mean, log_variance = self.posterior(frames)
        drawn = self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        error = ((drawn - frames).square() * torch.from_numpy(_pixel_weights(thumbnails))).sum()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        return (error + 0.1 * divergence) / len(frames)


def train_vae(thumbnails: np.ndarray, updates: int, rng: np.random.Generator) -> Vae:
    """Fit a new autoencoder to these thumbnails."""
    vae = Vae()
    optimizer = torch.optim.Adam(vae.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=updates + 1)
    for _ in range(updates):
        optimizer.zero_grad()
        vae.loss(thumbnails[rng.integers(len(thumbnails), size=_BATCH)]).backward()
        optimizer.step()
        schedule.step()
    return vae.eval()


@torch.no_grad()
def draw_reconstructions(vae: Vae, thumbnails: np.ndarray) -> bytes:
    """Return a PNG file with a row of frames above a row of their reconstructions."""
    from PIL import Image

    latents = torch.from_numpy(vae.frozen_encoder()(thumbnails))
    drawn = (vae.decoder(latents).clamp(0, 1) * 255).byte().numpy()
    sheet = np.vstack([np.hstack(list(thumbnails)), np.hstack(list(drawn))])
    file = io.BytesIO()
    Image.fromarray(sheet.repeat(3, axis=0).repeat(3, axis=1)).save(file, "png")
    return file.getvalue()


def _pixel_weights(thumbnails: np.ndarray) -> np.ndarray:
    coarse = (thumbnails >> 5).astype(np.int32)
    frames = np.arange(len(thumbnails), dtype=np.int32)[:, None, None]
    colours = ((frames * 8 + coarse[..., 0]) * 8 + coarse[..., 1]) * 8 + coarse[..., 2]
    is_rare = np.bincount(colours.ravel()) < _RARE * colours[0].size
    return np.where(is_rare, _SPRITE_WEIGHT, 1).astype(np.float32)[colours][..., None]
