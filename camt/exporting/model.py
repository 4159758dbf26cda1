"""A model as a folder that translates on any machine, with no store."""

import shutil
from pathlib import Path

from jinja2 import Template

from camt.errors import UserError
from camt.evaluation.names import METRIC_NAMES
from camt.schemas.recipe import Features
from camt.schemas.results import ModelSettings, Scores
from camt.stages.audit import findings_of
from camt.stages.stage import Job
from camt.storage.files import read_json, write_json
from camt.storage.pretrained import loading
from camt.translator import BUNDLED_ENCODER, DECODING_FILE, SAFE_ENDINGS
from camt.vision.catalogue import OPEN_CLIP, weights_of

TERMS = {
    "multi30k": "Multi30K (Elliott et al. 2016), which is for non-commercial research and education. Its pictures "
    "belong to their photographers, and are for research only",
    "3am": "3AM (Ma et al. 2024), whose text is under the MIT licence. Its pictures have terms of their own",
    "demo": "camt's drawn demo, which has no terms of its own",
}


def export_model(job: Job, label: str, folder: Path, bundle: bool) -> None:
    model = job.upstream["model"]
    folder.mkdir()
    for name in model.manifest.files.keys() - {"settings.json"}:
        shutil.copyfile(model.path / name, folder / name)
    settings = read_json(model.path / "settings.json", ModelSettings)
    features, preparation = settings.features, ""
    if features:
        from camt.vision.encoders import PictureEncoder

        preparation = PictureEncoder(features).preparation.description
    if features and (bundle or not features.revision):  # another machine has no way to fetch a folder
        _bundle(features, folder / BUNDLED_ENCODER)
        named = features if features.revision else features.model_copy(update={"model": BUNDLED_ENCODER})
        settings = settings.model_copy(update={"features": named})
    write_json(folder / "settings.json", settings)
    write_json(folder / DECODING_FILE, job.recipe.decoding)

    scores = job.upstream.get("scores")
    card = Template(Path(__file__).with_name("card.md.j2").read_text(), trim_blocks=True, keep_trailing_newline=True)
    text = card.render(  # from names that the schema restricts, counts, and camt's own words: no text of the corpus
        label=label,
        recipe=job.recipe,
        settings=settings,
        preparation=preparation,
        bundled=(folder / BUNDLED_ENCODER).exists(),
        findings=findings_of(job),
        terms=TERMS.get(job.recipe.corpus.name, "its publisher's own corpus, whose terms are theirs to state here"),
        scores=read_json(scores.path / "scores.json", Scores) if scores else None,
        metrics=METRIC_NAMES,
        manifest=model.manifest,
    )
    (folder / "README.md").write_text(text, encoding="utf-8")


def _bundle(features: Features, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    from camt.vision.clip import FILES

    weights = weights_of(features)
    origin = Path(weights.name)
    wanted = (
        list(FILES)
        if features.encoder in OPEN_CLIP
        else ["config.json", "preprocessor_config.json", "model*.safetensors*"]
    )
    if weights.revision:
        with loading(weights):
            origin = Path(snapshot_download(weights.name, revision=weights.revision, allow_patterns=wanted))
    files = [path for pattern in wanted for path in origin.glob(pattern) if path.suffix in SAFE_ENDINGS]
    if not any(path.suffix == ".safetensors" for path in files):
        raise UserError(f"{weights.name} has no safetensors weights, and a pickle is never bundled. Convert them.")
    folder.mkdir()
    for path in files:
        shutil.copyfile(path, folder / path.name)
