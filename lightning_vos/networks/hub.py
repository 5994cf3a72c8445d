"""Pretrained weights, from the Hugging Face hub or from a folder."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lightning_vos.errors import InputError

# The shipped weights and the published figures depend on these very files.
TESTED_REVISIONS = {
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "facebook/sam2.1-hiera-base-plus": "b7320756a13354e7530a63935656d35b2f91a290",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm/vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
}


def fetch(
    source: str, revision: str | None = None, files: Sequence[str] = ("config.json", "model.safetensors")
) -> Path:
    """The folder that holds these files of a model. The network is used only if they are not in the hub's cache.

    Args:
        source: a model's name on the hub, or a folder.
        revision: by default the tested one, or for another model `main`.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        if missing := [name for name in files if not (folder / name).is_file()]:
            raise InputError(f"{source}: the weights folder has no {' and no '.join(missing)}")
        return folder
    if folder.is_absolute() or source.startswith("."):
        raise InputError(f"{source}: no such folder of weights")

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = revision or TESTED_REVISIONS.get(source, "main")
    try:
        for name in files:
            cached = try_to_load_from_cache(source, name, revision=revision)
            path = cached if isinstance(cached, str) else hf_hub_download(source, name, revision=revision)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's, and OSError.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"{source}: not a folder, and the weights cannot be downloaded ({cause}); "
            f"connect once, or give a folder that holds {' and '.join(files)}"
        ) from error
    return Path(path).parent


def sha256(path: Path) -> str:
    """A file's hash. The hub's cache already names large files by it."""
    if path.is_symlink() and re.fullmatch("[0-9a-f]{64}", name := path.resolve().name):
        return name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
