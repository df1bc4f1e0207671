"""Trains a small image classifier on .rec files: alone or under torchrun, on a GPU or the CPU.

    python examples/pack_digits.py digits
    python examples/train_pytorch.py digits/train.rec digits/val.rec
    torchrun --nproc-per-node 2 examples/train_pytorch.py digits/train.rec digits/val.rec

With --checkpoint, a run that was stopped goes on from its last checkpoint, even in mid-epoch.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist

# If torch imports this once there is a process group, as an optimizer does, it keeps that group for
# ever. gloo's threads then outlive destroy_process_group(), and can abort Python as it exits.
import torch.distributed.nn
from torch import nn

import safeio
from safeio import transforms as T


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("val", type=Path)
    parser.add_argument("--size", type=int, default=12, help="the side of an input, in pixels")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--batch-size", type=int, default=32, help="for each rank")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: cuda if there is one")
    parser.add_argument("--checkpoint", type=Path, help="saved to, and resumed from if it exists")
    parser.add_argument("--save-every", type=int, default=100, help="steps between checkpoints")
    return parser.parse_args()


def start(kind: str) -> torch.device:
    """Choose this process's device, and join the other ranks if torchrun started it."""
    device = torch.device("cpu")
    if kind == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if "RANK" in os.environ:
        dist.init_process_group("nccl" if kind == "cuda" else "gloo")
    return device


def make_model(classes: int) -> nn.Module:
    def block(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.GroupNorm(4, outputs), nn.ReLU()]

    features = [*block(3, 16, 1), *block(16, 32, 2), nn.AdaptiveAvgPool2d(3), nn.Flatten()]
    return nn.Sequential(*features, nn.Linear(32 * 3 * 3, classes))


@torch.no_grad()
def evaluate(model: nn.Module, loader: safeio.Loader, device: torch.device) -> tuple[int, int]:
    """How many images are classified correctly, and how many there are, over all ranks."""
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        images, labels = batch
        real = len(labels) - batch.pad  # Filler keeps the ranks in step, and must not count.
        counts[0] += (model(images).argmax(1) == labels)[:real].sum()
        counts[1] += real
    if dist.is_initialized():
        dist.all_reduce(counts)
    correct, total = counts.tolist()
    return correct, total


def save(path: Path, parts: dict) -> None:
    """Write beside the last checkpoint first, so that a crash cannot leave half of one."""
    unfinished = path.with_name(path.name + ".part")
    torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
    unfinished.replace(path)


def main() -> None:
    args = parse_arguments()
    device = start(args.device or ("cuda" if torch.cuda.is_available() else "cpu"))
    leader = not dist.is_initialized() or dist.get_rank() == 0
    torch.manual_seed(args.seed)

    source = safeio.RecordSource(args.train)
    normalize = T.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
    options = {"batch_size": args.batch_size, "shard": "auto", "on_error": "skip", "device": device}
    train = safeio.Loader(
        source,
        transforms=[T.RandomResizedCrop(args.size, scale=(0.8, 1.0)), normalize],
        shuffle=True,
        last_batch="drop",
        **options,
    )
    val = safeio.Loader(
        safeio.RecordSource(args.val),
        transforms=[T.Resize(args.size), T.CenterCrop(args.size), normalize],
        **options,
    )

    model = make_model(classes=int(source.labels(on_error="skip").max()) + 1).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), args.learning_rate)
    steps = args.epochs * len(train)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule, "loader": train}
    if args.checkpoint and args.checkpoint.exists():
        # The loader's state is the same on every rank, so one file serves them all.
        for name, state in torch.load(args.checkpoint, map_location="cpu").items():
            parts[name].load_state_dict(state)
    replica = nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model

    for epoch in range(train.epoch, args.epochs):
        model.train()
        for images, labels in train:
            optimizer.zero_grad()
            nn.functional.cross_entropy(replica(images), labels).backward()
            optimizer.step()
            schedule.step()
            step = schedule.last_epoch
            if leader and args.checkpoint and (step % args.save_every == 0 or step == steps):
                save(args.checkpoint, parts)
        correct, total = evaluate(model, val, device)
        if leader:
            print(f"epoch {epoch}: accuracy {correct / total:.4f} on {total} images", flush=True)

    if leader:
        waited, skipped = train.stats.wait_seconds, len(train.errors)
        print(f"waited {waited:.2f} s for training data, and skipped {skipped} bad records")
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
