"""Every scenario of test_lightning.py. Each rank reports the batches that its steps got."""

import os
import sys
import warnings
from pathlib import Path
from unittest import mock

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader, DistributedSampler
from train_lightning import Recount

import safeio
from safeio.torch import IterableDataset
from support.ranks import EPOCHS, SEED, fork_ranks, meeting_place, report, trace, trainers_loader

FOLDER = Path(sys.argv[1])
SOURCE = safeio.RecordSource(FOLDER / "a.rec")


class Recorder(lightning.LightningModule):
    def __init__(self, name):
        super().__init__()
        self.name, self.steps, self.kinds, self.validated = name, [], [], []
        self.weight = torch.nn.Parameter(torch.ones(()))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1, momentum=0.9)

    def training_step(self, batch):
        batches = batch if isinstance(batch, list) else [batch]
        self.steps.append([self.current_epoch, *(trace(*each) for each in batches)])
        images, labels = first = batches[0]
        self.kinds = [type(first).__name__, str(images.dtype), str(labels.dtype), first.pad]
        assert first.index.tolist() == labels.tolist()
        return (self.weight - images.mean()) ** 2

    def validation_step(self, batch):
        self.validated += batch.index.tolist()

    def on_train_end(self):
        seen = {name: getattr(self, name) for name in ("steps", "kinds", "validated")}
        loader = self.trainer.fit_loop._combined_loader.flattened[0]
        seen |= {"weight": self.weight.item(), "threads": loader._engine.threads}
        report(FOLDER, self.name, self.global_rank, seen)


def fit(name, loader, val=None, *, resume=None, saves=False, callbacks=(), **options):
    savers = [
        ModelCheckpoint(FOLDER / name, "{step}", every_n_train_steps=1, save_top_k=-1),
        ModelCheckpoint(FOLDER / name, "{epoch}", save_on_train_epoch_end=True, save_top_k=-1),
    ]
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=EPOCHS,
        callbacks=[*savers[: 2 * saves], *callbacks],
        enable_checkpointing=saves,
        num_sanity_val_steps=0,
        **quiet | options,
    )
    trainer.fit(Recorder(name), loader, val, ckpt_path=resume and FOLDER / f"{resume}.ckpt")


def alone(rank):
    """An epoch has 8 steps."""
    orders = {
        "unsharded": dict,
        "auto": lambda: {"shard": "auto"},
        "sampler": lambda: {"shuffle": False, "sampler": DistributedSampler(SOURCE, 1, 0)},
    }
    for name, order in orders.items():

        def make(order=order):
            return trainers_loader(SOURCE, **order())

        fit(name, make(), trainers_loader(SOURCE, shuffle=False), saves=True)
        fit(f"{name}-short", make(), limit_train_batches=2, saves=True)
        fit(f"{name}-short-resumed", make(), limit_train_batches=2, resume=f"{name}-short/step=2")
        fit(f"{name}-overfit", make(), trainers_loader(SOURCE, shuffle=False), overfit_batches=2)
        for saved in ("epoch=0", "epoch=1", "step=11", "step=16"):
            fit(f"{name}-{saved}", make(), resume=f"{name}/{saved}")
    fit("bf16", trainers_loader(SOURCE, last_batch="pad"), precision="bf16-true")


def auto_loader(rank):
    torch.manual_seed(SEED + rank)
    return trainers_loader(SOURCE, shard="auto", seed=None, threads=None)


def two_ranks(launcher, rank):
    """An epoch has 4 steps. All loaders are made before there is a group."""
    whole, short, val, wrapped, *others = (auto_loader(rank) for _ in range(9))
    assert len(whole) == 8
    if rank == 0:
        next(iter(whole))
    options = {"strategy": "ddp", "devices": 2}
    with mock.patch("os.sched_getaffinity", return_value=set(range(16))):
        fit(launcher, whole, val, saves=True, **options)
    workers = DataLoader(IterableDataset(wrapped), batch_size=None, num_workers=1)
    fit(f"{launcher}-short", short, limit_train_batches=2, **options)
    fit(f"{launcher}-workers", [auto_loader(rank), workers], **options)
    for saved in ("epoch=0", "step=6", "step=8"):
        fit(f"{launcher}-{saved}", others.pop(), resume=f"{launcher}/{saved}", **options)
    grown = others.pop()
    fit(f"{launcher}-grown", grown, resume="auto/step=10", callbacks=[Recount(grown)], **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit(f"{launcher}-miscounted", others.pop(), resume="auto/step=10", **options)
    ours = [str(w.message) for w in caught if w.category is safeio.DataWarning]
    report(FOLDER, f"{launcher}-warnings", rank, ours)


def under_srun(rank):
    return {
        "SLURM_JOB_NAME": "test",
        "SLURM_NODELIST": "127.0.0.1",
        "SLURM_NTASKS": 2,
        "SLURM_NTASKS_PER_NODE": 2,
        "SLURM_STEP_NUM_TASKS": 2,
        "SLURM_STEP_TASKS_PER_NODE": 2,
        "SLURM_NODEID": 0,
        "SLURM_PROCID": rank,
        "SLURM_LOCALID": rank,
    }


def spawned(rank):
    """Each `fit` imports everything twice, so there is one, which loads a state."""
    loader, wrapped = auto_loader(0), auto_loader(0)
    wrapped.set_epoch(1)
    workers = DataLoader(
        IterableDataset(wrapped), batch_size=None, num_workers=1, multiprocessing_context="fork"
    )
    fit("spawn", [loader, workers], resume="slurm/step=4", strategy="ddp_spawn", devices=2)


def shrunk(rank):
    loader = auto_loader(0)
    fit("shrunk", loader, resume="slurm/step=6", callbacks=[Recount(loader)])


if __name__ == "__main__":
    # Lightning's "ddp" starts this script again for rank 1.
    if "LOCAL_RANK" not in os.environ:
        fork_ranks(alone, lambda rank: {}, 1)
        fork_ranks(lambda rank: two_ranks("slurm", rank), under_srun)
        fork_ranks(spawned, lambda rank: {}, 1)
        fork_ranks(shrunk, lambda rank: {}, 1)
        os.environ.update(meeting_place())
    two_ranks("ddp", int(os.environ.get("LOCAL_RANK", 0)))
