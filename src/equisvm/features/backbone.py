"""Finding, downloading and reading the weights of the pretrained network."""

import hashlib
import queue
import ssl
import threading
import urllib.request
from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from equisvm.errors import EquisvmError
from equisvm.features.resnet import ResNet, tensor_shapes

NAME = "resnet18"
REPOSITORY = "timm/resnet18.a1_in1k"
COMMIT = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
FILE_NAME = "model.safetensors"
SHA256 = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
SILENT_SECONDS = 15
_MOST_BYTES = 50_000_000
_BY_HAND = (
    f"download {FILE_NAME} from https://huggingface.co/{REPOSITORY} and give its folder as the backbone"
)


def load_backbone(name_or_folder: str | Path) -> ResNet:
    """Load "resnet18" from the Hugging Face hub, or the weights in a folder or file. Loads are cached."""
    path = _from_hub() if str(name_or_folder).lower() in (NAME, REPOSITORY) else _on_disk(name_or_folder)
    status = path.stat()
    return _read(path.absolute(), status.st_mtime_ns, status.st_size)


def _on_disk(given: str | Path) -> Path:
    path = Path(given).expanduser()
    if path.is_file():
        return path
    if not path.is_dir():
        raise EquisvmError(f"The backbone {str(given)!r} is not {NAME}, and no such folder or file exists.")
    found = [path / FILE_NAME] if (path / FILE_NAME).is_file() else sorted(path.glob("*.safetensors"))
    if len(found) != 1 or not found[0].is_file():
        raise EquisvmError(f"{path} has no {FILE_NAME}. Name the file of weights, or {_BY_HAND}.")
    return found[0]


@lru_cache(maxsize=1)
def _from_hub() -> Path:
    """The file in the hub's cache, which other programs share. It is downloaded if it is not there."""
    from filelock import FileLock
    from huggingface_hub import constants, hf_hub_url

    cached = Path(constants.HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}")
    path = cached / "snapshots" / COMMIT / FILE_NAME
    try:
        if path.is_file() and _is_expected(path.read_bytes()):
            return path
        if constants.HF_HUB_OFFLINE:
            raise OSError("HF_HUB_OFFLINE is set")
        content = _download(hf_hub_url(REPOSITORY, FILE_NAME, revision=COMMIT))
        if not _is_expected(content):
            raise OSError("what came is not the expected file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached / ".equisvm.lock"):
            (draft := cached / "equisvm.incomplete").write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise EquisvmError(
            f"Could not download the {NAME} backbone ({error}). Connect to the internet once, or {_BY_HAND}."
        ) from error
    return path


def _is_expected(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _download(url: str) -> bytes:
    """The hub's own client waits for minutes, and sends the user's token and a list of their software.

    A socket's timeout starts anew at each of a host's addresses, so the waiting is done outside it.
    """
    import certifi

    arrivals: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
    trusted = ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())  # Python on macOS comes with no certificates.

    def receive() -> None:
        try:
            with urllib.request.urlopen(url, timeout=2 * SILENT_SECONDS, context=trusted) as answer:
                received = 0
                while received < _MOST_BYTES and (chunk := answer.read1(1 << 20)):
                    arrivals.put(chunk)
                    received += len(chunk)
            arrivals.put(b"")
        except Exception as error:  # Those of http.client are no OSError.
            arrivals.put(error)

    threading.Thread(target=receive, daemon=True).start()
    content = bytearray()
    try:
        while arrival := arrivals.get(timeout=SILENT_SECONDS):
            if isinstance(arrival, Exception):
                raise OSError(arrival) from arrival
            content += arrival
    except queue.Empty:
        raise OSError(f"no answer for {SILENT_SECONDS} s") from None
    return bytes(content)


@lru_cache(maxsize=4)
def _read(path: Path, modified: int, size: int) -> ResNet:
    """``modified`` and ``size`` key the cache, so that a replaced file is read again."""
    try:
        with safe_open(path, framework="numpy") as file:
            names = set(file.keys())
            tensors = {name: file.get_tensor(name) for name in tensor_shapes() if name in names}
    except (SafetensorError, OSError, TypeError) as error:
        raise EquisvmError(
            f"{path} is not a whole safetensors file of float weights ({error}). To replace it, {_BY_HAND}."
        ) from error
    try:
        if "layer1.2.conv1.weight" in names:
            raise EquisvmError("it is a deeper network")
        return ResNet(tensors)
    except EquisvmError as error:
        raise EquisvmError(f"{path} is not a ResNet-18: {error}. To get one, {_BY_HAND}.") from None
