"""The PyTorch code against the default path: on PyTorch's CPU device, and on a GPU where there is one."""

import subprocess
import sys

import numpy as np
import pytest

import dtkspark
from dtkspark import DRP, DtkError, TreeEncoder, read_trees
from dtkspark.algebra import run
from dtkspark.algebra import table_sum as table
from dtkspark.algebra.devices import TORCH_ON_CPU, accelerator, gpu_index, using_device
from dtkspark.drp import statistics

torch = pytest.importorskip("torch", reason="needs the neural extra")
HAS_GPU = torch.cuda.is_available()


@pytest.fixture(params=[TORCH_ON_CPU, *["cuda"] * HAS_GPU])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "train.trees")


@pytest.fixture
def forbid_default_path(monkeypatch):
    def forbid():
        for owner, name in [
            (run, "run_product"),
            (run, "run_batched"),
            (table, "_sum"),
            (statistics.Products, "add"),
        ]:
            monkeypatch.setattr(owner, name, None)

    return forbid


@pytest.mark.parametrize(("dim", "composition"), [(512, "product"), (37, "product"), (101, "convolution")])
@pytest.mark.parametrize("kernel", ["Tree", "Subpath", "Route", "PartialTree", "SmoothedTree", "Sentence"])
def test_encoding(device, trees, kernel, dim, composition, forbid_default_path):
    encoder = getattr(dtkspark, f"{kernel}Encoder")(dim=dim, composition=composition, lexical=True)
    expected = encoder.transform(trees[:12])
    forbid_default_path()
    found = encoder.transform(trees[:12], device=device)
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore:.*mostly noise")
def test_a_tree_beyond_float32_and_a_tree_with_no_fragment(device):
    encoder = TreeEncoder(64, decay=1, composition="convolution", normalize=True)
    trees = ["(S" + " (NP (DT a) (NN b))" * 300 + ")", "(NN rain)"]
    expected = encoder.transform(trees)
    np.testing.assert_allclose(encoder.transform(trees, device=device), expected, atol=1e-3 * expected.max())
    assert not encoder.transform(trees[1:], device=device).any()


@pytest.mark.parametrize("settings", [{}, {"lexical": True}, {"recipe": "paper", "rank": 40}], ids=str)
def test_fit_and_transform(device, trees, settings, forbid_default_path, monkeypatch):
    sentences = [[], *trees[250:]]
    expected = DRP(dim=100, **settings).fit(trees[:250]).transform(sentences)
    forbid_default_path()
    monkeypatch.setattr("dtkspark.drp.linear.solver.linalg", None)
    found = DRP(dim=100, device=device, **settings).fit(trees[:250]).transform(sentences)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore:the network is barely trained")
def test_the_network(device, trees):
    drp = DRP("neural", 64, max_epochs=8, device=device).fit(trees)
    found = drp.transform(trees[:30])
    assert found.any()
    np.testing.assert_allclose(found, drp.set_params(device="cpu").transform(trees[:30]), atol=2e-2)


@pytest.mark.skipif(HAS_GPU, reason="needs a machine with no GPU")
def test_a_gpu_that_is_absent(trees, small_model):
    for asks in (
        lambda: DRP(device="cuda").fit(trees),
        lambda: DRP.load(small_model, device="cuda").transform(trees),
        lambda: TreeEncoder().transform(trees, device="cuda"),
    ):
        with pytest.raises(DtkError, match=r"device cuda needs a GPU.*choose cpu"):
            asks()


def test_auto_takes_no_gpu_until_one_is_known_to_be_faster(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with using_device("cuda"):
        assert accelerator().type == "cuda"
    with using_device("auto"):
        assert accelerator() is None


def test_tf32_is_off_on_a_gpu_and_the_programs_setting_comes_back():
    assert torch.backends.cudnn.allow_tf32
    with using_device("cuda"):
        assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
    assert torch.backends.cudnn.allow_tf32


def test_an_unknown_device(trees):
    with pytest.raises(DtkError, match="device must be one of cpu, cuda, auto, not 'gpu'"):
        DRP(device="gpu").fit(trees)


@pytest.mark.parametrize(
    ("address", "visible", "index"),
    [
        ("2", None, 2),
        ("3", "1, 3", 1),
        ("0", "1,3", -1),
        ("GPU-b", "GPU-a,GPU-b", 1),
        ("1", "GPU-a,GPU-b", 1),
    ],
)
def test_an_assigned_gpu_is_found_among_the_visible_ones(address, visible, index):
    assert gpu_index(address, visible) == index


def test_the_default_path_imports_no_pytorch(small_model):
    code = f"import sys, dtkspark.cli; dtkspark.DRP.load({str(small_model)!r}).transform(['It rained.'])"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
