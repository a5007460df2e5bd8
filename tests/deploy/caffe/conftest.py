import pytest

from mmmigrate import explain_weights


@pytest.fixture(autouse=True)
def _needs_protobuf():
    pytest.importorskip("google.protobuf")


@pytest.fixture
def explain(tmp_path):
    def run(net, **options):
        keys, prototxt = net.save(tmp_path)
        return explain_weights(keys, prototxt=prototxt, **options)

    return run
