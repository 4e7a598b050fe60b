"""How kernels are compiled, and kept for later processes."""

from ._compile import inner_kernel, kernel, kernel_with

__all__ = ["inner_kernel", "kernel", "kernel_with"]
