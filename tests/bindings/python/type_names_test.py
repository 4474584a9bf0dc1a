"""The names of types that a caller passes."""

import pytest
import samebits


def test_a_name_that_is_no_type():
    for name, call in [
        ("dtype", lambda: samebits.sum([1.0], dtype="bf16")),
        ("dtype", lambda: samebits.partial("sum", [1.0], dtype="bf16")),
        ("dtype", lambda: samebits.fold("sum", 1, dtype="bf16", output_type="float32")),
        ("output_type", lambda: samebits.fold("sum", 1, dtype="float32", output_type="bf16")),
    ]:
        with pytest.raises(TypeError, match=f"sum: {name} is 'bf16'; wanted one of .*bfloat16"):
            call()
