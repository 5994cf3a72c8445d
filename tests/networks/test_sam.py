"""Our fixed-shape modules against transformers' own SAM 2.1, at a size where both have the same attention windows."""

import cv2
import numpy as np
import pytest
import torch
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from lightning_vos.networks.sam.decoder import BoxDecoder
from lightning_vos.networks.sam.encoder import Encoder
from lightning_vos.networks.sam.memory import Matcher, Memorizer, kept_cells
from lightning_vos.networks.sam.weights import SamWeights

SIZE, GRID = 224, 14


@pytest.fixture(scope="module")
def model():
    folder = SamWeights().folder
    config = Sam2VideoConfig.from_pretrained(folder)
    config.image_size = config.prompt_encoder_config.image_size = SIZE
    config.memory_attention_rope_feat_sizes = [GRID, GRID]
    config.vision_config.backbone_feature_sizes = [[GRID * n] * 2 for n in (4, 2, 1)]
    return Sam2VideoModel.from_pretrained(folder, config=config).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def images():
    image = cv2.resize(np.random.default_rng(0).integers(0, 120, (20, 20, 3), dtype=np.uint8), (SIZE, SIZE))
    cv2.ellipse(image, (100, 120), (60, 35), 30, 0, 360, (240, 200, 40), -1)
    return torch.from_numpy(image)[None]


@pytest.fixture(scope="module")
def encoded(model, images):
    pixels = (images / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return Encoder(model, SIZE)(images), model.get_image_features(pixels.permute(0, 3, 1, 2), return_dict=True)


def decode(model, theirs, coarse, **prompt):
    fine, middle, _ = theirs.fpn_hidden_states
    maps = [cells.permute(1, 2, 0).unflatten(2, (GRID * n, -1)) for cells, n in ((fine, 4), (middle, 2), (coarse, 1))]
    return model._single_frame_forward(image_embeddings=maps, multimask_output=True, **prompt)


def assert_same(ours, theirs):
    logits, ious, pointers, presence = ours
    best = 1 + ious[0, 1:].argmax()
    assert presence > 0
    pairs = [(logits[0, best], theirs.pred_masks), (ious[0, 1:], theirs.iou_scores)]
    for mine, expected in [*pairs, (pointers[0, best], theirs.object_pointer), (presence, theirs.object_score_logits)]:
        torch.testing.assert_close(mine.flatten(), expected.flatten(), atol=2e-3, rtol=1e-3)


def test_a_box_gives_transformers_masks(model, encoded):
    ours, theirs = encoded
    box = torch.tensor([[44.0, 77, 156, 163]])
    coarse = theirs.fpn_hidden_states[2] + model.no_memory_embedding
    # transformers takes pixel indices, and moves them to the pixels' centres.
    assert_same(BoxDecoder(model, SIZE)(*ours, box / SIZE), decode(model, theirs, coarse, input_boxes=box[None] - 0.5))


def test_matching_against_memories_gives_transformers_masks(model, encoded):
    ours, theirs = encoded
    logits, _, pointers, _ = BoxDecoder(model, SIZE)(*ours, torch.tensor([[0.2, 0.34, 0.7, 0.73]]))
    first = torch.nn.functional.interpolate(logits[:, :1], SIZE, mode="bilinear")
    masks, ages = [first, first.roll(9, -1), first.roll(-7, -2)], torch.tensor([[9.0, 1, 2, 3]])
    memories = [tensor for mask in masks for tensor in Memorizer(model, SIZE)(ours[0], mask[:, 0])]

    coarse, tokens, positions = theirs.fpn_hidden_states[2], [], []
    for mask, slot in zip(masks, (-1, 0, 1), strict=True):
        memory, position = model.memory_encoder(
            coarse.permute(1, 2, 0).unflatten(2, (GRID, -1)), mask.sigmoid() * 20 - 10
        )
        tokens.append(memory.flatten(2).permute(2, 0, 1))
        positions.append(position.flatten(2).permute(2, 0, 1) + model.memory_temporal_positional_encoding[slot])
    dates = model.temporal_positional_encoding_projection_layer(get_1d_sine_pe(ages[0] / 15, 256))
    attended = model.memory_attention(
        coarse,
        torch.cat([*tokens, pointers.reshape(16, 1, 64)]),
        theirs.fpn_position_encoding[2],
        torch.cat([*positions, dates.repeat_interleave(4, dim=0)[:, None]]),
        num_object_pointer_tokens=16,
    )
    expected = decode(model, theirs, attended.reshape(-1, 1, 256))
    assert_same(Matcher(model, SIZE, recent=2)(*ours, pointers, ages, *memories), expected)


def prompted(model, features):
    """A mask's logits at the image's size, and pointers with their ages."""
    logits, _, pointers, _ = BoxDecoder(model, SIZE)(*features, torch.tensor([[0.2, 0.34, 0.7, 0.73]]))
    return torch.nn.functional.interpolate(logits, SIZE, mode="bilinear")[:, 0], pointers, torch.ones(1, 4)


def overlap(first, second):
    return float(((first > 0) & (second > 0)).sum() / ((first > 0) | (second > 0)).sum())


def test_a_thinned_memory_is_the_black_cells_of_the_whole_one(model, encoded):
    (features, _), kept = encoded, kept_cells(GRID, True)
    assert sorted(kept.tolist()) == [cell for cell in range(GRID**2) if sum(divmod(cell, GRID)) % 2 == 0]
    whole, thin = (Memorizer(model, SIZE, each)(features[0], prompted(model, features)[0]) for each in (False, True))
    torch.testing.assert_close(thin, tuple(tensor[:, kept] for tensor in whole), atol=1e-4, rtol=1e-4)


def test_the_trimmed_encoder_and_the_thinned_matcher_find_nearly_the_same_mask(model, encoded, images):
    mask, *pointers = prompted(model, encoded[0])
    found = []
    for lean in (False, True):
        encode = Encoder(model, SIZE, lean)
        memory = Memorizer(model, SIZE, lean)(encode(images)[0], mask)
        logits, ious, *_ = Matcher(model, SIZE, 3, lean)(*encode(images.roll(25, dims=2)), *pointers, *memory * 4)
        found.append(logits[0, 1 + ious[0, 1:].argmax()])
    assert overlap(*found) > 0.95
    assert not torch.allclose(*found, atol=0.1)


def test_a_large_anchor_bias_leaves_only_the_prompted_memory(model, encoded):
    features, memorize = encoded[0], Memorizer(model, SIZE)
    mask, *pointers = prompted(model, features)
    anchor, other = memorize(features[0], mask), memorize(features[0], -mask)
    for bias, same in ((0, False), (100, True)):
        match = Matcher(model, SIZE, 1, anchor_bias=bias)
        results = [match(*features, *pointers, *anchor, *recent)[0] for recent in (anchor, other)]
        assert torch.allclose(*results, atol=1e-3) == same
