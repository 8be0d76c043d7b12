import os
import uuid
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.cluster.stores.servers import S3, Azure, Gcs, Store

KINDS = {"s3": S3, "gs": Gcs, "abfss": Azure}


def only(*kinds):
    return pytest.mark.parametrize("store", kinds, indirect=True)


@dataclass
class Bucket:
    store: Store
    name: str

    @property
    def uri(self):
        return self.store.uri.format(self.name)

    def put(self, key, data):
        self.store.put(self.name, key, data)

    def files(self, prefix=""):
        """Without the markers of folders."""
        keys = self.store.keys(self.name)
        return {key.removeprefix(prefix) for key in keys if key.startswith(prefix) and not key.endswith("/")}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """By kind, a store or why it is skipped. Meanwhile this process and its children reach no others."""
    found = {}
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
            patch.delenv(name)
        for kind, server in KINDS.items():
            try:
                found[kind] = stack.enter_context(server.running(tmp_path_factory.mktemp(kind)))
            except pytest.skip.Exception as reason:
                found[kind] = str(reason)
                continue
            for name, value in found[kind].variables.items():
                patch.setenv(name, value)
        yield found


@pytest.fixture(params=KINDS)
def store(request, stores):
    if isinstance(stores[request.param], str):
        pytest.skip(stores[request.param])
    return stores[request.param]


@pytest.fixture
def bucket(store):
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    store.create(name)
    yield Bucket(store, name)
    store.spoil()
