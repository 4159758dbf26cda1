"""Where networks run."""

import ctypes
import platform

import torch

from camt.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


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
    if GLIBC:
        # Left alone, malloc returns each large tensor to the system, and every step faults the pages in again.
        GLIBC.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it takes
        GLIBC.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    return torch.device("cpu")


def computes_bf16(device: torch.device) -> bool:
    """In hardware. Its matrix products are then several times as fast as in full precision, and elsewhere slower."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()


def computed(tensor: torch.Tensor) -> torch.Tensor:
    """In the precision of a CPU's matrix products. Converting at each of them would take a fifth of a step."""
    return tensor.bfloat16() if tensor.is_cpu and torch.is_autocast_enabled("cpu") else tensor


def product(states: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """states @ weight.T, with no gradient. On AMD's AVX-512 CPUs oneDNN is twice as fast as MKL, which torch takes."""
    if states.is_cpu and torch.backends.cpu.get_cpu_capability() == "AVX512":
        return torch.ops.mkldnn._linear_pointwise(states, weight, None, "none", [], "")
    return states @ weight.T


def return_large_tensors() -> None:
    """Memory before speed. malloc seldom reuses an aligned tensor's gap, so gaps can outgrow the tensors."""
    if GLIBC:
        GLIBC.mallopt(M_MMAP_THRESHOLD, 8 * 2**20)
