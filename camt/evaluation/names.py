"""What people read for each metric."""

METRIC_NAMES = {
    "bleu": "BLEU",
    "meteor": "METEOR",
    "chrf": "chrF",
    "bleu_detok": "BLEU detok",
    "senses": "Senses %",
    "probe_restrict": "Probe %",
    "probe_relaxed": "Probe relaxed %",
}
