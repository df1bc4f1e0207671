"""Trains torchvision's Faster R-CNN, with a small backbone and from scratch, on COCO's format.

python examples/draw_shapes.py shapes
python examples/train_detection.py shapes/annotations.json shapes/images
"""

import argparse
import itertools
from pathlib import Path

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.rpn import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

import safeio
from safeio import transforms as T
from safeio.torch import detection_batch


def make_model(classes: int, size: int) -> nn.Module:
    layers = []
    for inputs, outputs in itertools.pairwise((3, 16, 32, 32)):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.GroupNorm(4, outputs), nn.ReLU()]
    backbone = nn.Sequential(*layers)
    backbone.out_channels = 32
    return FasterRCNN(
        backbone,
        min_size=size,
        max_size=2 * size,
        rpn_anchor_generator=AnchorGenerator([(size // 5, size // 3, size // 2)], [(0.5, 1, 2)]),
        rpn_pre_nms_top_n_train=200,
        rpn_post_nms_top_n_train=32,
        box_roi_pool=MultiScaleRoIAlign(["0"], output_size=4, sampling_ratio=1),
        box_head=TwoMLPHead(32 * 4 * 4, 64),
        box_predictor=FastRCNNPredictor(64, classes),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--size", type=int, default=96, help="an input's shorter side")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()
    torch.manual_seed(0)

    source = safeio.CocoSource(args.annotations, args.images)
    loader = safeio.Loader(
        source,
        args.batch_size,
        transforms=[
            T.RandomIoUCrop(min_scale=0.6),
            T.RandomShortestSize([args.size], max_size=2 * args.size),
            T.RandomHorizontalFlip(),
            T.SanitizeBoundingBoxes(),
        ],
        shuffle=True,
        pad_to=32,
        on_error="skip",
        device=args.device,
        map_batch=detection_batch,
    )
    model = make_model(len(source.classes), args.size).to(args.device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)

    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, (images, targets) in zip(range(args.steps), batches, strict=False):
        losses = model(images, targets)
        loss = sum(losses.values())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        # At first the sum grows, as more proposals hit objects and so get a loss of their own.
        parts = (f"{name.removeprefix('loss_')} {part.item():.3f}" for name, part in losses.items())
        print(f"step {step}: {', '.join(parts)}", flush=True)


if __name__ == "__main__":
    main()
