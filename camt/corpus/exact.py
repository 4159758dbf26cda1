"""A tokeniser that loses nothing but runs of spaces, in any script: for text that is to be published."""

import unicodedata

import regex

GLUE, SPACE = "￭", "▁"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\u3001-\u303f\uff00-\uffe6"
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
UNIT = regex.compile(rf"(\s*)(?:({LETTER}+)|(\S))", regex.V1)
IS_UNSPACED = regex.compile(f"[{UNSPACED}]").match
# Any other sign is a token by itself, so no text can spell these.
ESCAPES = {GLUE: "&glue;", SPACE: "&space;"}
UNESCAPES = {escaped: sign for sign, escaped in ESCAPES.items()}


def tokenise(text: str) -> str:
    """A space is assumed between tokens, except beside Chinese and Japanese. GLUE and SPACE mark the exceptions."""
    tokens, last = list[str](), ""
    for gap, word, sign in UNIT.findall(unicodedata.normalize("NFC", " ".join(text.split()))):
        token = word or ESCAPES.get(sign, sign)
        if last and (IS_UNSPACED(last) or IS_UNSPACED(token)):
            tokens += [SPACE] if gap else []
        elif last and not gap and word:
            tokens[-1] += GLUE
        elif last and not gap:
            token = GLUE + token
        tokens.append(token)
        last = word or sign
    return " ".join(tokens)


def detokenise(tokenised: str) -> str:
    parts, joined = list[str](), True
    for token in tokenised.split():
        bare = token.strip(GLUE)
        unspaced = bool(IS_UNSPACED(bare))
        gap = "" if joined or unspaced or token.startswith(GLUE) else " "
        parts.append(" " if bare == SPACE else gap + UNESCAPES.get(bare, bare))
        joined = unspaced or token.endswith(GLUE)
    return " ".join("".join(parts).split())
