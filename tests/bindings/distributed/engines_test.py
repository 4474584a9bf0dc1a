"""Which device carries the data, for each of PyTorch's back ends. No GPU is needed to choose."""

from unittest import mock

import pytest
import torch
import torch.distributed as dist
from samebits.distributed import _buffers, _engines

GPU = torch.device("cuda", 0)


@pytest.mark.parametrize(
    ("backend", "device"),
    [("nccl", GPU), ("nccl2", GPU), ("nccl-lazy", GPU), ("nccl-legacy", GPU), ("gloo", None)],
)
def test_cuda_tensors_stay_on_the_gpu_with_every_nccl(backend, device):
    with (
        mock.patch.multiple(
            dist,
            get_rank=lambda group: 0,
            get_world_size=lambda group: 1,
            get_backend_config=lambda group: f"cpu:gloo,cuda:{backend}",
        ),
        mock.patch.object(_buffers, "is_tensor", return_value=True),
    ):
        engine = _engines.engine_of(None, mock.Mock(device=GPU, is_cuda=True))
    assert (engine.control_device, engine.data_device) == (None, device)
