"""What makes a step fast on a GPU: compiled layers, and the whole step replayed as one CUDA graph."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from camt.models.fusion import Projection, SelectiveAttention
from camt.models.layers import DecoderLayer, EncoderLayer
from camt.models.network import Network

WARM_UP_CALLS = 3


def compile_layers(network: Network, **options: Any) -> None:
    """Layers of one kind share their compiled code, so this takes seconds where the whole network takes minutes."""
    torch._dynamo.config.suppress_errors = True  # with no compiler, or a GPU that Triton lacks, they run as they are
    torch._dynamo.config.recompile_limit = 64  # each run in a process brings its own shapes
    for module in network.modules():
        if isinstance(module, EncoderLayer | DecoderLayer | SelectiveAttention | Projection):
            module.compile(dynamic=False, **options)


class Replayed:
    """A function whose inputs keep their shapes. Its first calls run as usual, and the rest replay a recording."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        self._function = function
        self._inputs: Any = None  # the recording reads these tensors, so every call's are copied into them
        self._recording: _Recording | None = None
        self._calls = 0

    def __call__(self, *inputs: object) -> Tensor:
        self._inputs = self._inputs or tree_map_only(Tensor, torch.clone, inputs)
        torch._foreach_copy_(_tensors(self._inputs), _tensors(inputs))
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            return _on_a_side_stream(self._run)
        self._recording = self._recording or _Recording(self._run)
        return self._recording.replay().clone()

    def close(self) -> None:
        if self._recording:
            self._recording.graph.reset()

    def _run(self) -> Tensor:
        return self._function(*self._inputs)


def _tensors(tree: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _on_a_side_stream(run: Callable[[], Tensor]) -> Tensor:
    """What a step sets up on first use (compiled code, Adam's state) must not be tied to the default stream."""
    torch.cuda.synchronize()
    with torch.cuda.stream(_side_stream()):
        output = run()
    torch.cuda.synchronize()
    return output.clone()


class _Recording:
    def __init__(self, run: Callable[[], Tensor]) -> None:
        """Recording runs nothing."""
        self.graph = torch.cuda.CUDAGraph()
        # Only this thread is held to the rules of recording: others are fetching features.
        with torch.cuda.graph(self.graph, stream=_side_stream(), capture_error_mode="thread_local"):
            self._output = run()

    def replay(self) -> Tensor:
        self.graph.replay()
        return self._output


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()
