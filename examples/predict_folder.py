"""Classifies a folder of images that have no labels, and writes each file's class to a CSV file.

    python examples/predict_folder.py model.pt photos --out predictions.csv

The model is one that finetune_csv.py saved. A file that cannot be read gets no row, and is logged.
"""

import argparse
import csv

import torch
import torchvision

import safeio
from safeio import transforms as T

NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("folder", help="it holds the images themselves, in no class folders")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--out", default="predictions.csv")
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    saved = torch.load(arguments.model)
    model = torchvision.models.get_model(saved["model"], num_classes=len(saved["classes"]))
    model.load_state_dict(saved["weights"])
    model.to(device).eval()

    loader = safeio.Loader(
        safeio.FolderSource(arguments.folder),
        arguments.batch_size,
        transforms=[T.Resize(saved["size"]), T.CenterCrop(saved["size"]), NORMALIZE],
        device=device,
        on_error="skip",
    )
    with open(arguments.out, "w", newline="", errors="surrogateescape") as file, torch.no_grad():
        rows = csv.writer(file)
        rows.writerow(["file", "class", "probability"])
        for batch in loader:
            chances, labels = model(batch["data"]).softmax(1).max(1)
            for row in range(len(batch.key) - batch.pad):
                name = saved["classes"][labels[row]]
                rows.writerow([batch.key[row], name, f"{chances[row]:.3f}"])
    print(f"wrote {arguments.out}; unreadable files: {len(loader.errors)}")


if __name__ == "__main__":
    main()
