"""Finding and reading the weights of the pretrained network."""

from functools import lru_cache
from pathlib import Path

from safetensors import SafetensorError, safe_open

from equisvm.errors import EquisvmError
from equisvm.features.resnet import ResNet, tensor_shapes

NAME = "resnet18"
REPOSITORY = "timm/resnet18.a1_in1k"
FILE_NAME = "model.safetensors"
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


def _from_hub() -> Path:
    import huggingface_hub as hub

    # A cached copy is used without asking the hub, so that a model's weights never change under it.
    cached = hub.try_to_load_from_cache(REPOSITORY, FILE_NAME)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, FILE_NAME))
    except Exception as error:  # Its errors share no base class, and change with its HTTP library.
        raise EquisvmError(
            f"Could not download the {NAME} backbone ({type(error).__name__}). "
            f"Connect to the internet once, or {_BY_HAND}."
        ) from error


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
