"""Where networks run."""

import ctypes
import platform

import torch

from camt.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def best_device() -> torch.device:
    """The GPU that CUDA_VISIBLE_DEVICES puts first, or else the CPU."""
    if torch.cuda.is_available():
        try:
            torch.ones(1, device="cuda").item()
        except RuntimeError as error:
            raise UserError(
                f"The GPU cannot be used: {str(error).splitlines()[0]}. Install a build of torch that supports it, "
                "or set CUDA_VISIBLE_DEVICES= to use the CPU."
            ) from None
        return torch.device("cuda")
    if platform.libc_ver()[0] == "glibc":
        # Left alone, malloc returns each large tensor to the system, and every step faults the pages in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it takes
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    return torch.device("cpu")
