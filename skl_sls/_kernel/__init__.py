"""How kernels are compiled, and kept for later processes."""

from ._compile import kernel, kernel_with

__all__ = ["kernel", "kernel_with"]
