"""A real cluster, for test_ray.py. Ray reports its usage, so it may reach nothing but itself."""

import fcntl
import json
import socket
import struct
import sys
import tempfile
from pathlib import Path

assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under unshare --net"
SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41
with socket.socket() as any_socket:
    fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))


def main(folder):
    import ray

    import safeio.ray
    from safeio import transforms as T

    shards = safeio.TableSource(folder / "set", {"data": "image", "label": "label"})
    # Its pickle is large enough to go through the object store.
    photos = safeio.FolderSource(folder / "photos")
    photos = safeio.ConcatSource([photos, photos]).subset([0] * 20_000 + [1, 2, 3])
    photos = photos.subset(slice(-5, None))
    steps = [T.RandomResizedCrop(8), T.RandomHorizontalFlip()]
    with tempfile.TemporaryDirectory() as scratch:  # Its sockets need a short path.
        ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=80 << 20,
            _node_ip_address="127.0.0.1",
            _temp_dir=scratch,
        )
        try:
            skipping = safeio.ray.read(shards, 4, on_error="skip", override_num_blocks=3)
            cropped = safeio.ray.read(photos, 2, transforms=steps, seed=5, override_num_blocks=2)
            seen = {
                "count": cropped.count(),
                "shards": [
                    [r["key"], r["label"], int(r["data"].max())] for r in skipping.take_all()
                ],
                "photos": [[r["key"], r["data"].tolist()] for r in cropped.take_all()],
            }
            try:
                safeio.ray.read(shards, 4, override_num_blocks=1).materialize()
            except safeio.FormatError as error:
                seen["error"] = str(error)
        finally:
            ray.shutdown()
    (folder / "seen.json").write_text(json.dumps(seen))


main(Path(sys.argv[1]))
