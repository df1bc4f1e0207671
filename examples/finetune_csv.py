"""Fine-tunes a classifier on the images that a CSV file lists, holding a fifth of them out.

    python examples/finetune_csv.py train.csv --file-column file --label-column species

The model is torchvision's, with a new last layer. It starts from --weights, a saved state_dict such
as torchvision's own, and otherwise from random weights. predict_folder.py takes what it saves.
"""

import argparse

import torch
import torchvision

import safeio
from safeio import transforms as T

NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", help="a CSV, TSV or Parquet file")
    parser.add_argument("--file-column", default="file")
    parser.add_argument("--label-column", default="label")
    parser.add_argument("--root", help="where the paths start; by default beside the table")
    parser.add_argument("--model", default="resnet18", help="one of torchvision's with an `fc`")
    parser.add_argument("--weights")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--learning-rate", type=float, default=1e-3)
    parser.add_argument("--out", default="model.pt")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    fields = {"data": arguments.file_column, "label": arguments.label_column}
    source = safeio.TableSource(arguments.table, fields, root=arguments.root)
    classes = source.classes or list(map(str, range(source.labels("skip").max() + 1)))
    train, val = source.split(0.2, stratify=True)

    size, common = arguments.size, {"device": device, "on_error": "skip"}
    augment = [T.RandomResizedCrop(size, scale=(0.5, 1)), T.RandomHorizontalFlip(), NORMALIZE]
    centre = [T.Resize(size), T.CenterCrop(size), NORMALIZE]
    # Full batches, since batch normalisation cannot train on a last batch of one image.
    training = safeio.Loader(
        train, arguments.batch_size, transforms=augment, shuffle=True, last_batch="pad", **common
    )
    validation = safeio.Loader(val, arguments.batch_size, transforms=centre, **common)

    model = torchvision.models.get_model(arguments.model)
    if arguments.weights:
        model.load_state_dict(torch.load(arguments.weights))
    model.fc = torch.nn.Linear(model.fc.in_features, len(classes))
    optimizer = torch.optim.AdamW(model.to(device).parameters(), arguments.learning_rate)

    for epoch in range(arguments.epochs):
        model.train()
        for images, labels in training:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        model.eval()
        right = []
        with torch.no_grad():
            for batch in validation:
                hits = model(batch["data"]).argmax(1) == batch["label"]
                right += hits[: len(hits) - batch.pad].tolist()
        print(f"epoch {epoch}: accuracy {sum(right) / len(right):.3f} on {len(right)} images")

    saved = {"model": arguments.model, "classes": classes, "size": size}
    torch.save({**saved, "weights": model.cpu().state_dict()}, arguments.out)


if __name__ == "__main__":
    main()
