"""Which weights each encoder's name stands for."""

from pydantic import JsonValue

from camt.schemas.recipe import Features
from camt.storage.pretrained import Weights, weights_named
from camt.storage.store import Store

DEFAULT_WEIGHTS = {
    "mae": "facebook/vit-mae-base",
    "clip": "timm/vit_base_patch32_clip_224.openai",
    "siglip": "timm/ViT-B-16-SigLIP",
    "vit": "google/vit-base-patch16-224",
    "blip": "Salesforce/blip-image-captioning-base",
}
OPEN_CLIP = ("clip", "siglip")  # transformers loads the others
# Raise this when the same settings would give a picture other features.
FEATURES_VERSION = 1


def weights_of(features: Features) -> Weights:
    return weights_named(features.model or DEFAULT_WEIGHTS[features.encoder], features.revision)


def encoder_identity(features: Features, store: Store) -> dict[str, JsonValue]:
    """With a picture's content, this decides its features."""
    weights = weights_of(features).identity(store)
    return {**features.only("encoder", "grid"), "weights": weights, "version": FEATURES_VERSION}
