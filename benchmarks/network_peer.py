"""A plain neural detector as a peer: a map of centres on a ResNet-18 whose weights are trained too.

It searches one scale, in PyTorch, and learns from the same views and targets as our heatmap.
"""

from unittest.mock import patch

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from equisvm.detection.config import CELL, Centres
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.pyramid import untoned
from equisvm.detection.heatmap.head import HEAT, SHIFT, SIDES
from equisvm.detection.heatmap.views import random_spots, targets_of, views_near
from equisvm.detection.options import Options
from equisvm.features import resnet
from equisvm.features.backbone import NAME, load_backbone

OBJECT_PIXELS, WIDTH, VIEWS_A_STEP = 28, 48, 4
torch.set_num_threads(1)


def normalised_convolution(inputs, outputs, side, stride=1, dilation=1):
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2 * dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def pretrained(tensors, convolution, norm, stride=1):
    kernels = tensors[f"{convolution}.weight"]
    layer = normalised_convolution(kernels.shape[1], len(kernels), kernels.shape[2], stride)
    state = {"0.weight": kernels} | {
        f"1.{part}": tensors[f"{norm}.{part}"] for part in resnet.ResNet.NORM_PARTS
    }
    layer.load_state_dict({name: torch.tensor(tensor) for name, tensor in state.items()}, strict=False)
    return layer


class Residual(nn.Module):
    def __init__(self, tensors, name, stride):
        super().__init__()
        self.first = pretrained(tensors, f"{name}.conv1", f"{name}.bn1", stride)
        self.second = pretrained(tensors, f"{name}.conv2", f"{name}.bn2")
        self.shortcut = nn.Identity()
        if stride > 1:
            self.shortcut = pretrained(tensors, f"{name}.downsample.0", f"{name}.downsample.1", stride)

    def forward(self, maps):
        return self.second(self.first(maps).relu_()).add_(self.shortcut(maps)).relu_()


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        tensors = load_backbone(NAME).tensors
        self.stem = nn.Sequential(
            pretrained(tensors, "conv1", "bn1", 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)
        )
        blocks = [Residual(tensors, name, channels // before) for name, before, channels in resnet.blocks()]
        self.stages = nn.ModuleList(map(nn.Sequential, blocks[::2], blocks[1::2]))
        self.narrowings = nn.ModuleList(
            normalised_convolution(depth, WIDTH, 1) for depth, _ in resnet.STAGES.values()
        )
        self.top = nn.Sequential()
        for dilation in (1, 2):
            self.top.extend([nn.ReLU(True), normalised_convolution(WIDTH, WIDTH, 3, dilation=dilation)])
        self.top.extend([nn.ReLU(True), nn.Conv2d(WIDTH, SIDES.stop, 1)])

    def forward(self, images):
        """From an array (n, bands, h, w) of values 0..255, to the outputs (n, rows, columns, 5)."""
        rgb = images[:, :3] if images.shape[1] >= 3 else images[:, :1]
        maps = self.stem(torch.tensor(resnet.standardised(rgb)).contiguous(memory_format=torch.channels_last))
        grid, total = maps.shape[2:], 0
        for stage, narrowing in zip(self.stages, self.narrowings, strict=True):
            maps = stage(maps)
            total = total + functional.interpolate(narrowing(maps), grid, mode="bilinear")
        return self.top(total).permute(0, 2, 3, 1)


class FineTuned:
    @patch.object(Centres, "SIZE", OBJECT_PIXELS)  # The size of the objects in its views.
    def __init__(self, scenes, steps):
        torch.manual_seed(0)
        data, rng = TrainingSet.of(scenes, Options(), 1), np.random.default_rng(0)
        self._size, self._network = (
            np.median(data.objects.sizes),
            Network().to(memory_format=torch.channels_last),
        )
        optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=steps)
        for _ in range(steps):
            views = views_near(random_spots(data, VIEWS_A_STEP, None, rng), data, np.array([self._size]), rng)
            optimiser.zero_grad()
            self._loss(data, views).backward()
            optimiser.step()
            schedule.step()
        self._network.eval()

    def _loss(self, data, views):
        lessons = [
            targets_of(data.objects[data.objects.crop == crop], frame, data.has_points_only, oriented=False)
            for crop, frame in zip(views.crop, views.frames, strict=True)
        ]
        targets, trust = (
            torch.tensor(np.vstack(part)[:, : SIDES.stop]) for part in zip(*lessons, strict=True)
        )
        outputs = self._network(untoned(views.seen(data.pyramids).planes)).reshape(targets.shape)
        of_heat = functional.binary_cross_entropy_with_logits(
            outputs[:, HEAT], targets[:, HEAT], reduction="sum"
        )
        of_boxes = (trust * (outputs - targets).abs())[:, 1:].sum()
        return (of_heat + of_boxes) / (targets[:, HEAT].sum() + 10)

    @torch.inference_mode()
    def detect(self, pixels):
        """Upright boxes and their scores, best first."""
        zoom = OBJECT_PIXELS / self._size
        interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        zoomed = np.atleast_3d(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=interpolation))
        outputs = self._network(np.moveaxis(zoomed, 2, 0)[None])[0]
        heat, outputs = outputs[..., HEAT].sigmoid().numpy(), outputs.numpy()
        y, x = np.nonzero((heat >= cv2.dilate(heat, np.ones((5, 5), np.uint8))) & (heat > 0.03))
        middles = (np.column_stack([x, y]) + 0.5) * CELL + OBJECT_PIXELS * outputs[y, x, SHIFT]
        half = OBJECT_PIXELS / 2 * np.exp(outputs[y, x, SIDES])
        xyxy = (np.hstack([middles - half, middles + half]) / zoom).clip(0, pixels.shape[1::-1] * 2)
        order = np.argsort(-heat[y, x])
        return xyxy[order], heat[y, x][order]
