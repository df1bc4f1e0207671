"""https:// against a server on 127.0.0.1, whose certificate comes from an authority of the test."""

import ssl

import pytest
import trustme

import safeio
from support.batches import contents, make_loader
from support.http_server import Server
from support.remote import heavy_rec


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def server(tmp_path, authority):
    heavy_rec(tmp_path / "a.rec", 300)
    server, context = Server(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.rec = server.url.replace("http:", "https:") + "/a.rec"
    with server:
        yield server


@pytest.mark.parametrize("fault", [None, 503, "drop", "cut"])
def test_batches_equal_the_disks(server, authority, fault):
    authority.configure_trust(context := ssl.create_default_context())
    remote = safeio.RecordSource(server.rec, storage_options={"ssl": context})
    server.fail(fault, 2)
    local = safeio.RecordSource(server.folder / "a.rec")
    assert contents(make_loader(remote, 64)) == contents(make_loader(local, 64))


def test_an_unknown_authority_is_named_and_not_tried_again(server):
    with pytest.raises(safeio.StorageError, match="certificate verify failed") as caught:
        safeio.RecordSource(server.rec)
    assert "tried" not in str(caught.value) and server.count == 0
