"""JPEGs of every kind that cv2 writes."""

import cv2

from support.data import encode, picture

SAMPLINGS = ["444", "422", "420", "440", "411"]


def jpeg(image, sampling="420", quality=90, restart=0, progressive=False, optimise=False):
    return encode(
        image,
        ".jpg",
        *(
            cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
            getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}"),
        ),
        *(cv2.IMWRITE_JPEG_QUALITY, int(quality), cv2.IMWRITE_JPEG_RST_INTERVAL, int(restart)),
        *(cv2.IMWRITE_JPEG_PROGRESSIVE, int(progressive), cv2.IMWRITE_JPEG_OPTIMIZE, int(optimise)),
    )


def random_jpegs(random, count, least, most):
    for seed in range(count):
        width, height = (int(random.integers(a, b + 1)) for a, b in zip(least, most, strict=True))
        image = picture(
            width, height, seed, int(random.choice([1, 3, 3, 3])), random.choice([0, 12, 200])
        )
        yield jpeg(
            image,
            SAMPLINGS[seed % 5],
            quality=random.choice([1, 30, 75, 95, 100]),
            restart=random.choice([0, 0, 1, 3, 32, 50]),
            progressive=random.random() < 0.15,
            optimise=random.random() < 0.5,
        )
