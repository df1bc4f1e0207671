"""Every scenario of test_hugging_face.py. Each rank reports the batches that it got."""

import sys
from pathlib import Path

import accelerate
import torch
import transformers
from torch.utils.data import DataLoader
from train_hugging_face import LoaderTrainer, main, make_model, model_inputs

import safeio
from safeio import transforms as T
from safeio.torch import IterableDataset
from support.ranks import BATCH_SIZE, EPOCHS, SEED, fork_ranks, report, trace, trainers_loader

FOLDER = Path(sys.argv[1])
SOURCE = safeio.RecordSource(FOLDER / "a.rec")
SQUARE = [T.RandomResizedCrop(8), T.ToDtype("float32")]


def auto_loader(rank, **options):
    torch.manual_seed(SEED + rank)
    return trainers_loader(SOURCE, shard="auto", seed=None, **options)


class Recorder(LoaderTrainer):
    def compute_loss(self, model, inputs, **keywords):
        self.steps.append(trace(inputs["pixel_values"], inputs["labels"]))
        return super().compute_loss(model, inputs, **keywords)


def train(name, rank, loader, resume=None, accumulate=1):
    settings = transformers.TrainingArguments(
        FOLDER / f"accumulate-{accumulate}",
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=BATCH_SIZE,
        gradient_accumulation_steps=accumulate,
        save_strategy="no" if resume else "steps",
        save_steps=1,
        use_cpu=True,
        ddp_backend="gloo",
        report_to="none",
        disable_tqdm=True,
    )
    torch.manual_seed(0)
    trainer = Recorder(make_model(len(SOURCE)), settings, train_dataset=loader)
    trainer.steps = []
    trainer.train(resume and f"{settings.output_dir}/checkpoint-{resume}")
    weights = [weight.sum().item() for weight in trainer.model.parameters()]
    seen = {"steps": trainer.steps, "weights": weights, "examples": trainer.num_examples(loader)}
    report(FOLDER, name, rank, seen)
    torch.distributed.barrier()


def prepared(name, rank, accelerator):
    for kind, function in {"tuple": tuple, "dict": safeio.Batch.as_dict}.items():
        loader = trainers_loader(SOURCE, shard=(0, 1), last_batch="pad", map_batch=function)
        batches = accelerator.prepare(DataLoader(IterableDataset(loader), batch_size=None))
        values = list if kind == "tuple" else dict.values
        epochs = [[trace(*values(batch)) for batch in batches] for _ in range(EPOCHS)]
        report(FOLDER, f"{name}-{kind}", rank, epochs)


def two_ranks(rank):
    """An epoch has 4 batches. The first loaders are made before there is a group."""
    early = auto_loader(rank)
    for_trainer = [auto_loader(rank, transforms=SQUARE, map_batch=model_inputs) for _ in range(5)]
    accelerator = accelerate.Accelerator(cpu=True)
    assert accelerator.prepare(early) is early
    steps = []
    accelerator.register_for_checkpointing(early)
    for _ in range(EPOCHS):
        for batch in early:
            steps.append(trace(*batch))
            if len(steps) == 6:
                accelerator.save_state(FOLDER / "accelerate")
    accelerator.wait_for_everyone()
    report(FOLDER, "accelerate", rank, steps)
    accelerator, later = accelerate.Accelerator(cpu=True), auto_loader(rank + 7)
    accelerator.register_for_checkpointing(later)
    accelerator.load_state(FOLDER / "accelerate")
    steps = [trace(*batch) for _ in range(later.epoch, EPOCHS) for batch in later]
    report(FOLDER, "accelerate-resumed", rank, steps)
    prepared("two", rank, accelerator)

    train("trainer", rank, for_trainer.pop())
    for step in (4, 6):
        train(f"trainer-{step}", rank, for_trainer.pop(), step)
    train("accumulating", rank, for_trainer.pop(), accumulate=3)
    train("accumulating-3", rank, for_trainer.pop(), 3, accumulate=3)
    torch.distributed.destroy_process_group()


def under_torchrun(rank):
    return {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}


def example(rank):
    sys.argv[1:] = map(str, [FOLDER / "train.rec", FOLDER / "val.rec", "--checkpoints", FOLDER])
    main()


make_model(2)  # Its modules are imported once.
fork_ranks(lambda rank: prepared("one", 0, accelerate.Accelerator(cpu=True)), lambda rank: {}, 1)
fork_ranks(two_ranks, under_torchrun)
fork_ranks(example, lambda rank: {}, 1)
