"""Which of PyTorch's OpInfos get what treatment in opinfo_test.py.

A list is regular expressions between spaces. The name of an op also stands for its variants.
"""

# These may not raise StrictError. Nor may any op that has the name of one that is served or left.
MUST_WORK = r"""
    matmul __rmatmul__ mm bmm mv dot addmm addmv baddbmm einsum tensordot outer inner
    add sub mul div true_divide rsub __r(add|sub|mul|div|pow)__ pow square addcmul addcdiv lerp
    exp log sqrt rsqrt sin cos tanh sigmoid erf clamp maximum minimum where arange linspace
    sum mean var std amax amin max min argmax argmin logsumexp softmax log_softmax norm.fro
    index_add index_put index_select gather scatter scatter_add scatter_reduce __getitem__
    cumsum sort argsort topk tril triu cat stack repeat roll flip repeat_interleave
    randn rand_like randn_like randint multinomial normal uniform bernoulli
    nn.functional.(linear|scaled_dot_product_attention|conv(_transpose)?[123]d|embedding|dropout)
    nn.functional.((batch|group|layer|rms|instance)_norm|normalize|pad|one_hot)
    nn.functional.((adaptive_)?(max|avg)_pool[123]d|interpolate)
    nn.functional.(relu6?|gelu|silu|elu|leaky_relu|softplus|mish|glu|hardswish|hardsigmoid)
    nn.functional.((mse|l1|nll|smooth_l1|huber)_loss|kl_div)
    nn.functional.(cross_entropy|binary_cross_entropy(_with_logits)?)
    nn.functional.((ctc|multi_margin|multilabel_margin)_loss|fractional_max_pool.d)
"""

# The refusals that such ops may still give: the ops, and the reason.
LIMITS: list[tuple[str, str]] = [
    ("logspace", "cut to an integer"),
    ("(log_)?softmax.with_dtype", "no float64"),
    ("nn.functional.interpolate.inter-area", "only for shrinking"),
    ("_foreach_(lgamma|powsum)", "aten.(lgamma|linalg__powsum)"),
    ("norm.nuc", "_linalg_svd"),
    (".*", "[Cc]omplex"),
]

# They take or give sparse tensors, run on a GPU alone, or are slow to make samples for and refused.
NOT_RUN = r"""
    sparse to_sparse jiterator_.* fft signal svd.* pca_lowrank ormqr lu.* cholesky.*
    linalg.(?!vector_norm|vecdot|cross|diagonal|multi_dot).*
    torch.ops.aten._(efficient|flash)_attention_forward torch._scaled_mm.*
"""

# Their numbers are not PyTorch's. They must still be the same on a GPU.
RANDOM = r"""
    rand.* normal uniform bernoulli multinomial exponential cauchy geometric log_normal
    nn.functional.(.*dropout.*|rrelu|fractional_max_pool.d|multi_head_attention_forward)
    native_dropout
"""

# PyTorch does not say which of several equal elements they choose.
TIED = "topk kthvalue mode (nan)?median m?sort argsort"

# Their second and third results are statistics, which for a 16-bit input are float32, as on CUDA.
WITH_STATISTICS = "native_(batch|group|layer)_norm _(native_batch_norm_legit|batch_norm_with.*)"

# New memory, and casts to an integer type that cannot hold the value.
UNDEFINED_VALUES = "(new_)?empty.* resize_ resize_as_ byte"

# The replacements that no sample reaches, under the file that tests them.
COVERED_ELSEWHERE: dict[str, str] = {
    "products_test.py": "_convolution conv_tbc _grouped_mm (lstm|gru|rnn_tanh|rnn_relu)(_cell)?",
    "optimisers_test.py": "_fused_(adamw?|sgd) _amp_.*",
    "layers_test.py": "_weight_norm",
    "random_test.py": "randperm",
}
