# MMT-VQA (Zuo et al. 2023). Set questions.path to Multi30K-VQA, which the paper uses unfiltered.
extends: multi30k-selective-attention
questions: {style: mmt-vqa, checks: false, min_sbert: null, min_clip: null}
objective: {vqa: 0.3}
