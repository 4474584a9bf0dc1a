"""What DDP and FSDP need to move tensors between ranks. A collective that adds is refused."""

from ..register import MOVING_COLLECTIVES, leaves

MOVING_COLLECTIVES.update(
    ("broadcast_", "send", "recv_", "recv_any_source_", "barrier", "gather_", "scatter_"),
    ("allgather_", "_allgather_base_", "allgather_coalesced_", "allgather_into_tensor_coalesced_"),
    ("alltoall_", "alltoall_base_"),
)
leaves("_chunk_cat", "split_with_sizes_copy")
