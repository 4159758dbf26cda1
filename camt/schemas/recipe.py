"""The recipe: every setting of a run."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, model_validator

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
OPENAI, LOOPBACK = "api.openai.com", ("localhost", "127.0.0.1", "::1")
# The settings that name another version, and the stage that is wanted of it.
REFERENCES = (("training", "start_from", "model"), ("evaluation", "baseline", "translations"))
OWN_CORPORA = ("table", "lines")
MAX_CHARACTERS = 2000  # in a sentence


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give an address that starts with http:// or https://")
    if parts.username or parts.password or parts.query:
        raise ValueError("recipes are recorded, so an address holds no credentials or query; use the environment")
    return url


Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Language = Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}$"), AfterValidator(str.lower)]
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]  # a branch could move under the cache
Share = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]
Cosine = Annotated[float, Field(ge=-1, le=1)]
Metric = Literal["bleu", "meteor", "chrf", "bleu_detok"]
Condition = Literal["right", "shuffled", "none", "text-only"]  # the last is another model's
Probe = Literal["colour", "character"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def without(self, *names: str) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", exclude=set(names))

    def only(self, *names: str) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", include=set(names))


class Corpus(Section):
    name: Literal["multi30k", "3am", "demo", "table", "lines"] = Field(
        default="multi30k", description="`multi30k`, `3am`, `demo`, or your own `table` or `lines`."
    )
    path: Location | None = Field(
        default=None, description="Its folder (unset, it is downloaded), your table, or your file of sources."
    )
    mirror: WebAddress | None = Field(
        default=None, description="Download from here instead of GitHub, with the same checksums."
    )
    images: Location | None = Field(default=None, description="The folder of pictures. Sub-folders are searched.")
    source: Language = Field(default="en", description="The source language.")
    target: Language = Field(default="de", description="The target language.")
    missing_images: Literal["error", "drop", "text"] = Field(
        default="error",
        description="Rows whose picture is missing: stop, `drop` them from every split, or use them as `text`.",
    )
    source_column: str | None = Field(default=None, description="A table's heading. Unset, the source language's code.")
    target_column: str | None = Field(default=None, description="Likewise for the target.")
    picture_column: str | None = Field(default=None, description="The heading of the pictures' file names.")
    split_column: str | None = Field(default=None, description="The heading of `train`, `val` and `test`, if any.")
    sheet: str | None = Field(default=None, description="A workbook's sheet, if several have those headings.")
    target_path: Location | None = Field(default=None, description="For `lines`: the file of targets.")
    pictures_path: Location | None = Field(default=None, description="For `lines`: the file of pictures' names.")
    val_share: float = Field(default=0.05, gt=0, le=0.4, description="Of your own rows, where no column splits them.")
    test_share: float = Field(default=0.05, ge=0, le=0.4, description="Likewise.")
    demo_rows: int = Field(default=720, ge=16, le=20_000, description="Training rows that the demo draws.")

    @model_validator(mode="after")
    def _two_languages(self) -> Self:
        if self.source == self.target:
            raise ValueError("source and target are the same language")
        return self

    @property
    def own(self) -> bool:
        return self.name in OWN_CORPORA


class Audit(Section):
    max_set_aside: float = Field(
        default=0.05, ge=0, le=1, description="Stop if a larger share of training rows is unusable."
    )
    max_characters: int = Field(default=1000, ge=1, le=MAX_CHARACTERS, description="Longer sentences are unusable.")
    pictures: bool = Field(default=True, description="Look, with CLIP, for runs of pictures that are other rows'.")
    max_wrong_pictures: float = Field(
        default=0.2, ge=0, le=1, description="Stop if a larger share of training pictures is in such runs."
    )


class Questions(Section):
    path: Location | None = Field(
        default=None, description="A folder of ready-made pairs, in Multi30K-VQA's layout. No model is then asked."
    )
    base_url: WebAddress | None = Field(
        default=None, description="An OpenAI-compatible endpoint. Unset, the model is local."
    )
    model: str | None = Field(default=None, description="The endpoint's model, or a local one (SmolLM2-135M-Instruct).")
    revision: Commit | None = Field(default=None, description="The commit of a local model. Built in for the default.")
    style: Literal["camt", "mmt-vqa"] | None = Field(
        default=None, description="`camt` sends the picture (default for an endpoint); `mmt-vqa` the caption alone."
    )
    template: Location | None = Field(default=None, description="A YAML prompt of your own, in place of the style's.")
    picture_pixels: int = Field(default=512, ge=16, le=2048, description="The longest side of a picture that is sent.")
    detail: Literal["low", "high"] = Field(default="low", description="The detail that pictures are sent at.")
    api_key_env: str | None = Field(
        default=None,
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="The environment variable with the key. Unset: `OPENAI_API_KEY`, for OpenAI and loopback only.",
    )
    api_key_secret: str | None = Field(
        default=None, pattern=r"^[a-z0-9-]{1,40}$", description="Or the name of a Prefect Secret block with the key."
    )
    concurrency: int = Field(default=16, ge=1, le=1000, description="The most requests in flight.")
    timeout: float = Field(default=120, gt=0, description="Seconds to wait for a reply.")
    batch: bool = Field(default=False, description="Use the Batch API: half the price, and up to a day a round.")
    budget: Weight = Field(default=5, description="The most dollars that a corpus's replies may cost, over all runs.")
    input_price: Weight | None = Field(default=None, description="Dollars for a million input tokens.")
    output_price: Weight | None = Field(default=None, description="Dollars for a million output tokens.")
    limit: Count | None = Field(default=None, description="A pilot: ask about this many captions, chosen by hash.")
    rounds: int = Field(default=3, ge=1, le=20, description="Tries for each caption.")
    checks: bool = Field(default=True, description="Reject non-answers, and answers given away or unsupported.")
    min_sbert: Cosine | None = Field(
        default=0.402, description="Least SBERT cosine of a pair with its caption; `null` is off."
    )
    min_clip: Cosine | None = Field(
        default=0.201, description="Least CLIP cosine of a pair with its picture; `null` is off."
    )
    sbert_model: str | None = Field(default=None, description="Another SBERT: a hub name or a folder.")
    sbert_revision: Commit | None = Field(default=None, description="Its commit.")
    clip_model: str | None = Field(default=None, description="Another open_clip model: a hub name or a folder.")
    clip_revision: Commit | None = Field(default=None, description="Its commit.")
    max_failed: float = Field(default=0.3, ge=0, le=1, description="Stop if a larger share of captions gets no pair.")
    held_out: Share = Field(default=0.03, description="Share of the pairs kept from training, to measure VQA.")
    corrupt: Literal["questions", "answers", "source"] | None = Field(
        default=None, description="An experiment: train on other rows' `questions` or `answers`, or ask the `source`."
    )
    wait_for_review: bool = Field(default=False, description="A deployment pauses until the sample is reviewed.")

    @model_validator(mode="after")
    def _one_back_end(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError("base_url needs questions.model, the endpoint's name for its model")
        if self.style == "camt" and not (self.base_url or self.path):
            raise ValueError("the camt style shows the picture, which a local model cannot see: set base_url")
        return self

    @property
    def host(self) -> str | None:
        return urlsplit(self.base_url).hostname if self.base_url else None


class Subwords(Section):
    merges: Count = Field(default=10_000, description="Joint BPE merges.")
    lowercase: bool = Field(default=True, description="Lower-case all text, as the papers do. Off for your own corpus.")
    tokeniser: Literal["moses", "exact"] = Field(
        default="moses", description="`moses`, as in the papers, or `exact`, the default for your own corpus."
    )
    mask: Probe | None = Field(default=None, description="A probe: hide `colour` or `character` words in all sources.")


class Features(Section):
    encoder: Literal["mae", "clip", "siglip", "vit", "blip"] = Field(
        default="mae", description="`mae`, `clip`, `siglip`, `vit` or `blip`."
    )
    model: str | None = Field(default=None, description="Other weights for that architecture: a hub name or a folder.")
    revision: Commit | None = Field(default=None, description="The commit of the weights. Built in for the defaults.")
    grid: int | None = Field(
        default=None, ge=0, description="Pool to n × n patches plus the global vector; unset keeps all."
    )


class Model(Section):
    layers: Count = Field(default=4, description="Layers in the encoder and in each decoder.")
    width: Count = Field(default=128, description="Width of embeddings and states.")
    feed_forward: Count = Field(default=256, description="Width inside a feed-forward block.")
    heads: Count = Field(default=4, description="Attention heads.")
    norm: Literal["pre", "post"] = Field(default="pre", description="Layer normalisation: `pre` or `post`.")
    distance_penalty: bool = Field(default=False, description="Self-attention favours near tokens, as in ALiBi.")
    dropout: Share = Field(default=0.3, description="Dropout on embeddings and on each block's output.")
    fusion: Literal["attention", "words", "both"] = Field(
        default="attention", description="How the picture is read: selective `attention`, evidence for `words`, `both`."
    )
    picture_dropout: Share = Field(
        default=0.1, description="Dropout on projected features and on the attention over them."
    )
    separate_question_encoder: bool = Field(default=False, description="Questions get an encoder of their own.")
    separate_aug_attention: bool = Field(
        default=False, description="The token-deleted pass gets its own selective attention."
    )

    @model_validator(mode="after")
    def _width_divides(self) -> Self:
        if self.width % self.heads or self.width % 2:
            raise ValueError("width must be even and a multiple of heads")
        return self

    @property
    def attends(self) -> bool:
        return self.fusion != "words"

    @property
    def weighs_words(self) -> bool:
        return self.fusion != "attention"


class Objective(Section):
    nmt: Weight = Field(default=1.0, description="Weight of translation without the picture. 0 switches a loss off.")
    mmt: Weight = Field(default=1.0, description="Weight of translation with the picture.")
    ctr: Weight = Field(default=0.3, description="Weight of the contrastive loss (α).")
    vqa: Weight = Field(default=0.5, description="Weight of question answering (λ).")
    aug: Weight = Field(default=0.1, description="Weight of agreement with the token-deleted pass (γ).")
    rdrop: Weight = Field(default=0, description="Weight of agreement between two NMT passes with different dropout.")
    label_smoothing: Share = Field(default=0.1, description="Probability spread evenly over the vocabulary.")
    temperature: float = Field(default=0.7, gt=0, description="The contrastive temperature (τ).")
    deletion: Share = Field(default=0.05, description="Share of source tokens that AUG deletes.")

    @model_validator(mode="after")
    def _translates(self) -> Self:
        if not (self.nmt or self.mmt):
            raise ValueError("nmt and mmt are both 0, so nothing would learn to translate")
        return self

    @property
    def uses_pictures(self) -> bool:
        return bool(self.mmt or self.ctr or self.vqa or self.aug)

    @property
    def asks(self) -> bool:
        """Whether a loss reads questions."""
        return bool(self.ctr or self.vqa)

    def projects(self, model: Model) -> bool:
        """Whether the features are brought to the text's width."""
        return model.attends or self.asks


class Training(Section):
    seed: int = Field(default=1, ge=0, lt=2**32, description="Seeds the weights, the order of rows and dropout.")
    start_from: str | None = Field(
        default=None, description="NAME@VERSION: go on from that model's weights, and keep its subwords."
    )
    batch_tokens: Count = Field(default=4096, description="Target tokens a step, padding included.")
    max_epochs: Count = Field(default=100, description="Stop after this many passes over the corpus.")
    max_steps: Count | None = Field(default=None, description="Stop after this many steps, if that comes first.")
    optimiser: Literal["muon", "adam"] = Field(default="muon", description="`adam`, or `muon` on the matrices.")
    learning_rate: float = Field(default=0.004, gt=0, description="The peak rate.")
    warmup_steps: Count = Field(
        default=300, description="Steps to the peak; under `linear`, at most a quarter of the run."
    )
    schedule: Literal["linear", "inverse_sqrt"] = Field(default="linear", description="`linear` or `inverse_sqrt`.")
    weight_decay: Weight = Field(default=0.1, description="Decoupled decay, on matrices.")
    subword_dropout: Share = Field(default=0, description="Chance that a subword is split in two, afresh each epoch.")
    distil: bool = Field(
        default=False, description="Train again, with the first model's translations added. Takes three times as long."
    )
    patch_share: float = Field(
        default=1.0, gt=0, le=1, description="Share of patches, drawn at random, that a step sees."
    )
    patience: Count | None = Field(
        default=10, description="Stop after this many epochs with no better validation loss."
    )
    average_last: Count = Field(default=10, description="Average this many last epochs, and at most a third of them.")
    checkpoint_seconds: Weight = Field(default=30, description="Least time between checkpoints; 0 saves every step.")
    processes: Count = Field(default=1, description="Share each step among this many GPUs, or CPU processes.")
    accelerate: bool = Field(default=True, description="On a GPU, compile the layers and replay steps as CUDA graphs.")


class Decoding(Section):
    beam: int = Field(default=5, ge=1, le=100, description="Hypotheses kept for each sentence.")
    length_penalty: Weight = Field(default=1.0, description="A score is the log-probability over length to this power.")
    guidance: Weight = Field(
        default=1.0, description="Weight of the picture's evidence for words, in a model that has it."
    )


class Evaluation(Section):
    metrics: tuple[Metric, ...] = Field(
        default=("bleu", "meteor", "chrf", "bleu_detok"), min_length=1, description="What to score."
    )
    senses: tuple[tuple[str, ...], ...] = Field(
        default=(),
        description="Groups of rival target words. Adds the metric `senses`: how often the right one is chosen.",
    )
    baseline: str | None = Field(default=None, description="NAME@VERSION of a text-only model that pictures must beat.")
    probe_keys: Location | None = Field(default=None, description="The folder of answer keys for `subwords.mask`.")
    commute: Location | None = Field(default=None, description="CoMMuTE's folder, with its pictures somewhere below.")
    ambiguous: bool = Field(
        default=False, description="Also score the test rows that the language model finds ambiguous."
    )


class Recipe(Section):
    name: str = Field(pattern=f"^{NAME_PATTERN}$")
    corpus: Corpus = Corpus()
    audit: Audit = Audit()
    questions: Questions = Questions()
    subwords: Subwords = Subwords()
    features: Features = Features()
    model: Model = Model()
    objective: Objective = Objective()
    training: Training = Training()
    decoding: Decoding = Decoding()
    evaluation: Evaluation = Evaluation()
