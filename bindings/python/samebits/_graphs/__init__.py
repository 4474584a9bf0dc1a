"""What the strict forms of samebits.onnx.rewrite and samebits.tvm.legalize share."""

from .refusals import Refusal, StrictError, check_arguments, report
from .value import Value

__all__ = ["Refusal", "StrictError", "Value", "check_arguments", "report"]
