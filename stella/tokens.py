"""The tokens that have a meaning of their own, and a word-level tokenizer for models that start from nothing."""

from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

PICTURE, END, PLACEHOLDER = "<|image_pad|>", "<|im_end|>", "🔍"  # as in Qwen3-VL's vocabulary
NUMBERS = "<|state|>"  # stands for a state's continuous embedding
GAP = "<|gap|>"  # takes up a position, but is never computed
_SPECIAL = [PICTURE, END, PLACEHOLDER, NUMBERS, GAP, "<|im_start|>", "<|vision_start|>", "<|vision_end|>"]
_UNKNOWN = "<|unknown|>"


def word_tokenizer(texts: Iterable[str]) -> Tokenizer:
    """Knows the words of `texts`. Each digit and sign is a token."""
    splitter = pre_tokenizers.Split(Regex(r"[^\W\d]+|\S"), "removed", invert=True)
    words = sorted({word for text in set(texts) for word, _ in splitter.pre_tokenize_str(text.lower())})
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate([_UNKNOWN, *words])}, _UNKNOWN))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), splitter
    tight = Regex(r" (?=[-+,;)])|(?<=[-+(\d]) (?=\d)|(?<=\d,) (?=\d)")
    spaced = decoders.WordPiece(cleanup=False)
    tokenizer.decoder = decoders.Sequence([spaced, decoders.Fuse(), decoders.Replace(tight, "")])
    tokenizer.add_special_tokens(_SPECIAL)
    return tokenizer
