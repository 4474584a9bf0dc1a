"""What the strict forms of samebits.onnx.rewrite and samebits.tvm.legalize share."""

from .refusals import Refusal, check_arguments, report
from .value import Value

__all__ = ["Refusal", "Value", "check_arguments", "report"]
