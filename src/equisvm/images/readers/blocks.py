"""Decoded blocks that are larger than a window, such as strips and frames, kept for the next window."""

import threading
from collections.abc import Callable, Hashable

import numpy as np
from cachetools import LRUCache

CACHE_BYTES = 384 << 20
# A block that is larger still takes the whole cache, since it would else be decoded for every window.
_blocks: LRUCache[Hashable, np.ndarray] = LRUCache(
    CACHE_BYTES, getsizeof=lambda block: min(block.nbytes, CACHE_BYTES)
)
_lock = threading.Lock()


def kept(key: Hashable, decode: Callable[[], np.ndarray]) -> np.ndarray:
    with _lock:
        block = _blocks.get(key)
    if block is None:
        block = decode()
        with _lock:
            _blocks[key] = block
    return block
