"""Trains a small ResNet with the Hugging Face Trainer, alone or under torchrun.

    python examples/pack_digits.py digits
    python examples/train_hugging_face.py digits/train.rec digits/val.rec

With --resume, a run goes on from its last checkpoint, even in mid-epoch.
"""

import argparse
import json
from pathlib import Path

import torch
import transformers

import safeio
from safeio import transforms as T


def state_file(args, state) -> Path:
    return Path(args.output_dir, f"checkpoint-{state.global_step}", "loader.json")


class SaveLoader(transformers.TrainerCallback):
    def on_save(self, args, state, control, train_dataloader, **_) -> None:
        if args.should_save:  # One rank's state resumes them all.
            state_file(args, state).write_text(json.dumps(train_dataloader.state_dict()))


class LoaderTrainer(transformers.Trainer):
    """Takes a `safeio.Loader` as its `train_dataset`."""

    def __init__(self, *args, **keywords) -> None:
        super().__init__(*args, **keywords)
        self.add_callback(SaveLoader)

    def get_train_dataloader(self) -> safeio.Loader:
        return self.train_dataset

    def get_resumed_dataloader(self, loader: safeio.Loader, num_batches: int) -> safeio.Loader:
        loader.load_state_dict(json.loads(state_file(self.args, self.state).read_text()))
        return loader


def model_inputs(batch: safeio.Batch) -> dict[str, torch.Tensor]:
    return {"pixel_values": batch["data"], "labels": batch["label"]}


def make_model(classes: int) -> transformers.PreTrainedModel:
    config = transformers.ResNetConfig(
        embedding_size=32, hidden_sizes=[48], depths=[1], layer_type="basic", num_labels=classes
    )
    return transformers.ResNetForImageClassification(config)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("val", type=Path)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--checkpoints", default="checkpoints")
    parser.add_argument("--resume", action="store_true")
    args = parser.parse_args()

    settings = transformers.TrainingArguments(
        args.checkpoints,
        num_train_epochs=args.epochs,
        per_device_train_batch_size=32,
        learning_rate=3e-3,
        save_steps=100,
        use_cpu=not torch.cuda.is_available(),
        report_to="none",
        disable_tqdm=True,
    )
    transformers.set_seed(settings.seed)
    source = safeio.RecordSource(args.train)
    options = {
        "batch_size": settings.per_device_train_batch_size,
        "transforms": [T.Resize((12, 12)), T.Normalize(mean=[0.5] * 3, std=[0.5] * 3)],
        "device": settings.device,
    }
    train = safeio.Loader(source, shuffle=True, shard="auto", map_batch=model_inputs, **options)
    model = make_model(classes=int(source.labels().max()) + 1)
    LoaderTrainer(model, settings, train_dataset=train).train(args.resume)

    if settings.process_index == 0:
        val = safeio.Loader(safeio.RecordSource(args.val), shard=(0, 1), **options)
        with torch.no_grad():
            hits = torch.cat([model.eval()(x).logits.argmax(1) == labels for x, labels in val])
        print(f"accuracy {hits.float().mean():.4f} on {len(hits)} images")


if __name__ == "__main__":
    main()
