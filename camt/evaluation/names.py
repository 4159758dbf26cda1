"""What people read for each metric and condition."""

METRIC_NAMES = {"bleu": "BLEU", "meteor": "METEOR", "chrf": "chrF", "bleu_detok": "BLEU detok", "senses": "Senses %"}
