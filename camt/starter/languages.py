"""The language that a column's heading or a file's ending names."""

import re

NAMES = {
    "ar": "arabic ara العربية", "bg": "bulgarian bul", "ca": "catalan", "cs": "czech ces cz čeština",
    "da": "danish dan dansk",
    "de": "german deu ger deutsch allemand", "el": "greek ell", "en": "english eng englisch anglais 英文 英语 英語",
    "es": "spanish spa español spanisch", "et": "estonian", "fa": "persian farsi", "fi": "finnish fin suomi",
    "fr": "french fra fre français französisch", "he": "hebrew heb", "hi": "hindi hin", "hr": "croatian",
    "hu": "hungarian hun magyar", "id": "indonesian", "it": "italian ita italiano italienisch",
    "ja": "japanese jpn jp 日本語", "ko": "korean kor 한국어", "lt": "lithuanian", "lv": "latvian",
    "nl": "dutch nld nederlands", "no": "norwegian norsk", "pl": "polish pol polski", "pt": "portuguese por português",
    "ro": "romanian ron", "ru": "russian rus русский", "sk": "slovak", "sl": "slovenian", "sv": "swedish swe svenska",
    "th": "thai", "tr": "turkish tur türkçe", "uk": "ukrainian ukr", "vi": "vietnamese vie",
    "zh": "chinese zho chi cn 中文 汉语",
}  # fmt: skip
CODES = {name: code for code, names in NAMES.items() for name in names.split()}
OTHER_MEANINGS = ("id", "no")  # far more often a number's column


def language_named(heading: str) -> str | None:
    """As in `title_en`, `German name` and `pt-BR`."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=\b[a-z]{2})[-_][A-Z]{2}\b", "", heading).casefold())
    named = [CODES.get(word, word) for word in words if word in CODES or (word in NAMES and word not in OTHER_MEANINGS)]
    return named[0] if named else None


def language_of_script(text: str) -> str | None:
    """Scores need to know the languages that are written without spaces."""
    if len(re.findall("[\u3040-\u30ff]", text)) > len(text) / 10:
        return "ja"
    return "zh" if len(re.findall("[\u4e00-\u9fff]", text)) > len(text) / 4 else None
