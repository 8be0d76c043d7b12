"""Where the arithmetic runs: on the default path, or through PyTorch on one device.

The choice is made once, around a call or a task. It is looked up only where there is work to do, so a
driver with no GPU can start a job whose executors have them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_choice

if TYPE_CHECKING:
    import torch

DEVICES = ("cpu", "cuda", "auto")
TORCH_ON_CPU = "torch-cpu"
"""The GPU's code on PyTorch's CPU device, so that it can be tested anywhere."""
_choice: ContextVar[tuple[str, str | None]] = ContextVar("device", default=("cpu", None))
"""The device's name, and the address of the GPU that Spark gave this task."""


def check_device(name: str) -> None:
    if name != TORCH_ON_CPU:
        check_choice("device", name, DEVICES)


@contextmanager
def using_device(name: str, assigned: str | None = None) -> Iterator[None]:
    check_device(name)
    earlier = _choice.get()
    _choice.set((name, assigned))
    try:
        with _without_tf32() if name == "cuda" and find_spec("torch") else nullcontext():
            yield
    finally:
        _choice.set(earlier)  # a token would fail if a generator is closed in another context


@contextmanager
def _without_tf32() -> Iterator[None]:
    """TF32 keeps 10 bits of a float's 23, and cuDNN's LSTM uses it unless told otherwise."""
    backends = import_torch("device cuda").backends
    earlier = backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32
    backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = False
    try:
        yield
    finally:
        backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32 = earlier


def device_name() -> str:
    return _choice.get()[0]


def accelerator() -> torch.device | None:
    """The device to compute on, or None for the default path."""
    name, assigned = _choice.get()
    if name in ("cpu", "auto"):  # no GPU has been timed against the processor, so none is known to win
        return None
    torch = import_torch(f"device {name}")
    if name == TORCH_ON_CPU:
        return torch.device("cpu")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    index = None if assigned is None else gpu_index(assigned, os.environ.get("CUDA_VISIBLE_DEVICES"))
    if (index or 0) in range(count):
        return torch.device("cuda", index)
    wanted = "a GPU" if assigned is None else f"GPU {assigned}, which Spark assigned to this task"
    cause = f"sees {count or 'none'} here" if torch.version.cuda else "was built without CUDA"
    raise DtkError(f"device cuda needs {wanted}, but PyTorch {torch.__version__} {cause}; choose cpu")


def network_device() -> torch.device:
    """A network runs in PyTorch even on the default path."""
    torch = import_torch("the neural recipe")
    return accelerator() or torch.device("cpu")


def gpu_index(address: str, visible: str | None) -> int:
    """CUDA numbers only the GPUs that it may see. Gives -1 for one that is hidden."""
    if visible is None:
        return int(address) if address.isdecimal() else -1
    addresses = [each.strip() for each in visible.split(",")]
    if address in addresses:
        return addresses.index(address)
    # A container may list its GPUs by UUID, while the discovery script counts them from 0.
    return int(address) if address.isdecimal() and not addresses[0].isdecimal() else -1


def import_torch(purpose: str) -> Any:
    try:
        import torch
    except ImportError:
        raise DtkError(f"{purpose} needs PyTorch; install it with: pip install 'dtkspark[neural]'") from None
    return torch
