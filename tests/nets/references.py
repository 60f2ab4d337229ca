"""What the tests of the MainNets share: checks of the `PlanarNet` contract, and DeepGaze's heads written plainly."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def assert_ignores_the_batch(net, images):
    with torch.no_grad():
        alone = torch.cat([net.eval()(image[None]) for image in images])
        for training in (True, False):
            torch.testing.assert_close(net.train(training)(images), alone, atol=1e-4, rtol=1e-4)


def unused_parameters(net, images):
    net.train()(images).square().sum().backward()
    return [name for name, parameter in net.named_parameters() if parameter.requires_grad and parameter.grad is None]


def overfit(net, learning_rate, steps):
    """The KLD before and after learning to find a bright square in each of two noisy pictures."""
    images, targets = torch.rand(2, 3, 32, 32) / 2, torch.zeros(2, 1, 32, 32)
    targets[0, :, 8:16, 16:24] = targets[1, :, 16:24, 0:8] = 1
    images += targets / 2
    optimiser, losses = torch.optim.Adam(net.parameters(), learning_rate), []
    for _ in range(steps):
        maps = F.interpolate(net(images), 32, mode="bilinear") + 1e-7
        loss = F.kl_div((maps / maps.sum((2, 3), keepdim=True)).log(), targets / 64, reduction="batchmean")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses[0], losses[-1]


def head_density(features, layers, last, sigma, size):
    """One DeepGaze head for one picture, summing to 1. A layer is (scale, shift, kernel, bias)."""
    for scale, shift, kernel, bias in layers:
        features = F.softplus(F.conv2d(F.group_norm(features, 1, scale, shift, 1e-12), kernel, bias))
    logits = F.interpolate(F.conv2d(features, last), [side // 2 for side in size])[0, 0].double().numpy()
    blurred = gaussian_filter(logits, sigma, mode="nearest", radius=math.ceil(3 * sigma))
    density = np.exp(F.interpolate(torch.from_numpy(blurred)[None, None], size)[0, 0].numpy())
    return density / density.sum()
