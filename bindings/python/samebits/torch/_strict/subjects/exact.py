"""The ops that are left to PyTorch, since each result is exact or one IEEE operation.

Views are left too, without being named. exact_test.py has a case for each name here.
"""

from ..register import leaves

UNINITIALISED = """
    empty empty_like empty_strided empty_permuted new_empty new_empty_strided resize_ resize_as_
"""
FACTORIES = """
    zeros zeros_like new_zeros ones ones_like new_ones full full_like new_full scalar_tensor eye
    fill fill_ zero_ tril_indices triu_indices _efficientzerotensor
    _new_zeros_with_same_feature_meta
"""
COPIES = """
    copy_ _to_copy clone set_ _local_scalar_dense _unsafe_view lift_fresh_copy complex
"""
MOVES = """
    cat stack block_diag constant_pad_nd flip roll rot90 repeat repeat_interleave
    reflection_pad1d reflection_pad2d reflection_pad3d
    replication_pad1d replication_pad2d replication_pad3d
    pixel_shuffle pixel_unshuffle channel_shuffle im2col unsafe_split unsafe_split_with_sizes
    tril tril_ triu triu_ diag_embed
    select_backward slice_backward diagonal_backward select_scatter slice_scatter diagonal_scatter
"""
SELECTIONS = """
    where index _unsafe_index index_select gather take index_fill index_fill_ nonzero nonzero_static
    masked_fill masked_fill_ masked_select masked_scatter masked_scatter_ masked_scatter_backward
    nan_to_num nan_to_num_
"""
COMPARISONS = """
    eq ne lt le gt ge eq_ ne_ lt_ le_ gt_ ge_ equal isnan isinf isposinf isneginf isin
    logical_and logical_or logical_xor logical_not
    logical_and_ logical_or_ logical_xor_ logical_not_
"""
INTEGERS = """
    bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift
    bitwise_and_ bitwise_or_ bitwise_xor_ bitwise_not_ bitwise_left_shift_ bitwise_right_shift_
    __lshift__ __rshift__ __ilshift__ __irshift__ gcd gcd_
"""
SIGNS_AND_ROUNDING = """
    neg neg_ sign sign_ floor floor_ ceil ceil_ trunc trunc_ frac frac_
    round.default round.out round_.default
"""
NO_VALUES = """
    _assert_async _assert_scalar _assert_tensor_metadata _is_all_true _is_any_true
    is_same_size is_set_to _has_same_storage_numel is_pinned _pin_memory record_stream
"""

NAMES = (
    *UNINITIALISED.split(),
    *FACTORIES.split(),
    *COPIES.split(),
    *MOVES.split(),
    *SELECTIONS.split(),
    *COMPARISONS.split(),
    *INTEGERS.split(),
    *SIGNS_AND_ROUNDING.split(),
    *NO_VALUES.split(),
)
leaves(*NAMES)
