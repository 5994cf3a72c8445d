"""The peer: transformers' SAM 2.1-tiny video model on whole frames, timed without decoding or preprocessing.

As a script, it writes its masks from the first boxes, for `lightning-vos score`:

    python benchmarks/stock_sam.py davis2016 DAVIS2016_ROOT RESULTS
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

from lightning_vos.data.datasets import open_dataset
from lightning_vos.data.mask_results import MaskFiles
from lightning_vos.data.sequence import Sequence as Clip
from lightning_vos.data.trajectory import Segmentation
from lightning_vos.evaluation.thinning import thinned
from lightning_vos.geometry.boxes import Box
from lightning_vos.geometry.masks import Image, Labels, box_of
from lightning_vos.networks.runtime import choose_device
from lightning_vos.networks.sam.weights import SamWeights

STAGES = {
    "vision_encoder": "encoder",
    "memory_attention": "memory attention",
    "mask_decoder": "decoder",
    "memory_encoder": "memorizer",
}


class StockSam:
    def __init__(self, size: int, device: torch.device, dtype: torch.dtype) -> None:
        folder = SamWeights().folder
        config = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = size
        config.memory_attention_rope_feat_sizes = [size // 16] * 2
        config.vision_config.backbone_feature_sizes = [[size // stride] * 2 for stride in (4, 8, 16)]
        self.model = Sam2VideoModel.from_pretrained(folder, config=config, dtype=dtype).to(device).eval()
        self.size, self.device, self.dtype = size, device, dtype
        self.seconds: dict[str, float] = defaultdict(float)
        for module, stage in STAGES.items():
            self._time(getattr(self.model, module), stage)

    def _now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def _time(self, module: torch.nn.Module, stage: str) -> None:
        def add(sign: int) -> None:
            self.seconds[stage] += sign * self._now()

        module.register_forward_pre_hook(lambda *_: add(-1))
        module.register_forward_hook(lambda *_: add(1))

    def run(self, images: Sequence[Image], boxes: Sequence[Box]) -> list[dict[str, float]]:
        """For each frame, the seconds of each stage and their `total`."""
        return [seconds for _, seconds in self.track(images, boxes)]

    def track(self, images: Sequence[Image], boxes: Sequence[Box]) -> Iterator[tuple[Labels, dict[str, float]]]:
        """For each frame, the number of the box that each pixel belongs to, from 1, and those seconds."""
        height, width = images[0].shape[:2]
        devices = dict.fromkeys(("inference_device", "inference_state_device", "video_storage_device"), self.device)
        session = Sam2VideoInferenceSession(video_height=height, video_width=width, dtype=self.dtype, **devices)
        for object_id, box in enumerate(boxes):
            corners = torch.tensor(box.reshape(1, 1, 2, 2) / (width, height) * self.size, dtype=torch.float32)
            prompt = {"point_coords": corners, "point_labels": torch.tensor([[[2, 3]]], dtype=torch.int32)}
            session.add_point_inputs(session.obj_id_to_idx(object_id), 0, prompt)
        session.obj_with_new_inputs = list(range(len(boxes)))
        for image in images:
            pixels = torch.from_numpy(cv2.resize(image, (self.size, self.size))) / 255
            pixels = (pixels - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
            pixels = pixels.permute(2, 0, 1).contiguous().to(self.device, self.dtype)
            self.seconds.clear()
            began = self._now()
            logits = self.model(session, frame=pixels).pred_masks
            seconds = {"total": self._now() - began, **self.seconds}
            best, which = torch.nn.functional.interpolate(logits.float(), (height, width), mode="bilinear").max(dim=0)
            yield ((which + 1) * (best > 0))[0].byte().cpu().numpy(), seconds


def faster_dtype(device: torch.device, images: Sequence[Image], box: Box) -> torch.dtype:
    """The one in which the model tracks these few frames sooner at 512 px."""
    dtypes = [torch.float32, torch.bfloat16, *([torch.float16] if device.type == "cuda" else [])]
    return min(dtypes, key=lambda dtype: StockSam(512, device, dtype).run(images, [box])[-1]["total"])


def write_masks(stock: StockSam, clip: Clip, results: Path) -> list[dict[str, float]]:
    """Tracks a whole clip from its first boxes, and returns what `run` does."""
    if any(clip.starts.values()):
        raise SystemExit(f"{clip.name}: has an object that starts after the first frame")
    ids, boxes = np.uint8([0, *clip.starts]), [box_of(clip.labels(0) == key) for key in clip.starts]
    labels, seconds = zip(*stock.track(list(clip.frames()), boxes), strict=True)
    MaskFiles().write(results, clip, (Segmentation(index, ids[found]) for index, found in enumerate(labels)))
    return list(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("root", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--sequences", nargs="+")
    parser.add_argument("--every", type=int, default=1)
    arguments = parser.parse_args()

    dataset = open_dataset(arguments.dataset, arguments.root, sequences=arguments.sequences)
    stock = StockSam(1024, choose_device("auto"), torch.float32)
    for clip in thinned(dataset, arguments.every).sequences:
        if not MaskFiles().place(arguments.results, clip).exists():
            write_masks(stock, clip, arguments.results)


if __name__ == "__main__":
    main()
