"""Trains a small image classifier with Lightning, on two ranks.

    python examples/pack_digits.py digits
    python examples/train_lightning.py digits/train.rec digits/val.rec

With --resume, a run goes on from its last checkpoint, even in mid-epoch and on other --devices.
"""

import argparse
import operator
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn

import safeio
from safeio import transforms as T


class Recount(lightning.Callback):
    """Lightning ends a resumed epoch by its own count of batches, which is wrong on another number
    of ranks. This makes it count as many as the loader has left."""

    def __init__(self, loader: safeio.Loader) -> None:
        self.loader = loader

    def on_load_checkpoint(self, trainer, module, checkpoint) -> None:
        loop = checkpoint["loops"]["fit_loop"]
        progress = loop["epoch_loop.batch_progress"]
        if trainer.state.fn == "fit" and not progress["is_last_batch"]:
            self.loader.load_state_dict(loop["state_dict"]["combined_loader"][0])
            done = len(self.loader) - operator.length_hint(iter(self.loader))
            shift = done - progress["current"]["ready"]
            progress["current"] = {name: n + shift for name, n in progress["current"].items()}


class Classifier(lightning.LightningModule):
    def __init__(self, classes: int) -> None:
        super().__init__()
        features = [nn.Conv2d(3, 32, 3), nn.GroupNorm(4, 32), nn.ReLU(), nn.AdaptiveAvgPool2d(3)]
        self.net = nn.Sequential(*features, nn.Flatten(), nn.Linear(32 * 3 * 3, classes))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 1e-2)

    def training_step(self, batch: safeio.Batch) -> torch.Tensor:
        images, labels = batch
        return nn.functional.cross_entropy(self.net(images), labels)

    def on_validation_epoch_start(self) -> None:
        self.counts = torch.zeros(2, dtype=torch.int64, device=self.device)

    def validation_step(self, batch: safeio.Batch) -> None:
        images, labels = batch
        real = len(labels) - batch.pad  # Filler keeps the ranks in step, and must not count.
        self.counts[0] += (self.net(images).argmax(1) == labels)[:real].sum()
        self.counts[1] += real

    def on_validation_epoch_end(self) -> None:
        correct, total = self.trainer.strategy.reduce(self.counts, reduce_op="sum").tolist()
        self.print(f"epoch {self.current_epoch}: accuracy {correct / total:.4f} on {total} images")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("val", type=Path)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--accelerator", default="cpu")
    parser.add_argument("--devices", type=int, default=2)
    parser.add_argument("--checkpoints", type=Path, default=Path("checkpoints"))
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()
    lightning.seed_everything(0)

    # There is no process group yet. The loaders find it once `fit` has started it.
    source = safeio.RecordSource(args.train)
    steps = [T.Resize((8, 8)), T.Normalize(mean=[0.5] * 3, std=[0.5] * 3)]
    options = {"batch_size": 16, "transforms": steps, "shard": "auto", "output": "torch"}
    train = safeio.Loader(source, shuffle=True, last_batch="drop", **options)
    val = safeio.Loader(safeio.RecordSource(args.val), **options)

    saver = ModelCheckpoint(args.checkpoints, every_n_train_steps=50, save_last=True)
    trainer = lightning.Trainer(
        accelerator=args.accelerator,
        devices=args.devices,
        strategy="ddp",
        max_epochs=args.epochs,
        callbacks=[saver, Recount(train)],
        logger=False,
        enable_progress_bar=False,
        num_sanity_val_steps=0,
    )
    model = Classifier(classes=int(source.labels().max()) + 1)
    trainer.fit(model, train, val, ckpt_path="last" if args.resume else None)


if __name__ == "__main__":
    main()
