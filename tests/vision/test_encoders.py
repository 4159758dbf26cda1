import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from camt.errors import UserError
from camt.schemas.recipe import Features
from camt.vision.catalogue import weights_of
from camt.vision.encoders import PictureEncoder
from camt.vision.pictures import open_picture


def encode(encoder, items, open_item=open_picture):
    return np.concatenate(list(encoder.encode(items, open_item)))


@pytest.fixture(scope="module")
def photos(data):
    return sorted((data / "photos/multi30k").iterdir())[:5]


@pytest.fixture(scope="module")
def small_blip(tmp_path_factory):
    """Random weights: BLIP's own are not to be had where these tests run."""
    from transformers import BlipConfig, BlipForConditionalGeneration, BlipImageProcessor

    folder = tmp_path_factory.mktemp("blip")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = sizes | {"image_size": 64, "patch_size": 16, "initializer_range": 0.02}
    BlipForConditionalGeneration(BlipConfig(text_config=sizes, vision_config=vision)).save_pretrained(folder)
    BlipImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    ("name", "shape"), [("mae", (197, 768)), ("vit", (197, 768)), ("clip", (50, 768)), ("blip", (17, 32))]
)
def test_a_picture_gives_the_same_features_in_any_company(photos, small_blip, name, shape):
    encoder = PictureEncoder(Features(encoder=name, model=small_blip if name == "blip" else None))
    together, alone = encode(encoder, photos), encode(encoder, photos[3:4])
    assert (together.shape, together.dtype) == ((5, *shape), np.float16)
    assert np.array_equal(together[3], alone[0])
    assert not np.allclose(together[3], together[2], atol=0.01)


def test_features_equal_those_of_transformers_used_plainly(photos):
    from transformers import AutoImageProcessor, ViTModel

    name, picture = "google/vit-base-patch16-224", Image.open(photos[0]).resize((400, 300))
    with torch.no_grad():
        plain = ViTModel.from_pretrained(name)(**AutoImageProcessor.from_pretrained(name)(picture, return_tensors="pt"))
    ours = torch.from_numpy(encode(PictureEncoder(Features(encoder="vit")), [picture], lambda same: same))
    assert torch.cosine_similarity(ours.float(), plain.last_hidden_state, dim=-1).min() > 0.999


def test_siglips_global_vector_is_open_clips_and_its_weights_are_not_taken_for_clips(photos):
    import open_clip

    weights, picture = weights_of(Features(encoder="siglip")), Image.open(photos[0]).resize((400, 300))
    model, _, prepare = open_clip.create_model_and_transforms(f"hf-hub:{weights.name}")
    with torch.no_grad():
        plain = model.eval().encode_image(prepare(picture)[None])
    ours = torch.from_numpy(encode(PictureEncoder(Features(encoder="siglip")), [picture], lambda same: same))
    assert ours.shape == (1, 197, 768)
    assert torch.cosine_similarity(ours[:, 0].float(), plain) > 0.999
    with pytest.raises(UserError, match="does not hold clip weights"):
        PictureEncoder(Features(encoder="clip", model=weights.name))


def test_maes_patches_are_in_order():
    plain = Image.new("RGB", (224, 224), "grey")
    marked = plain.copy()
    ImageDraw.Draw(marked).ellipse((16 * 9, 16 * 3, 16 * 10 - 1, 16 * 4 - 1), fill="red")
    features = encode(PictureEncoder(Features(encoder="mae")), [plain, marked], lambda picture: picture).astype(float)
    assert np.linalg.norm(features[0] - features[1], axis=1)[1:].argmax() == 3 * 14 + 9


def test_a_grid_keeps_the_global_vector_and_averages_the_patches(photos, small_blip):
    full, pooled = (
        torch.from_numpy(encode(PictureEncoder(Features(encoder="blip", model=small_blip, grid=grid)), photos))
        for grid in (None, 2)
    )
    assert pooled.shape == (5, 5, 32)
    assert torch.equal(pooled[:, 0], full[:, 0])
    torch.testing.assert_close(pooled[:, 2], full[:, [3, 4, 7, 8]].mean(1), atol=2e-3, rtol=1e-3)  # top right


def test_weights_of_another_architecture_are_refused(small_blip):
    with pytest.raises(UserError, match="does not hold mae weights"):
        PictureEncoder(Features(encoder="mae", model=small_blip))
