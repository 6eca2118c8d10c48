"""What a bone's name says about it. This is only evidence: the structure has the last word."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise


@dataclass(frozen=True)
class Label:
    word: str = ""  # a key of _SYNONYMS, or nothing
    side: int = 0  # 1 for left, -1 for right
    helper: bool = False  # a control or mechanism bone, which deforms nothing
    twist: bool = False  # a twist or corrective bone along a limb
    end: bool = False  # only marks where its parent ends
    extras: int = 0  # words that mean nothing here; of two like names, the plainer is the real bone
    pinned: str = ""  # the part that the user gave this bone


# From the most telling word to the least: "HandIndex" is a finger, and "HeadHair" is hair.
_SYNONYMS = {
    "other": "finger fingers thumb index ring pinky pinkie little metacarpal carpal heel hair ponytail "
    "twintail braid bang skirt dress coat cape cloak cloth sleeve ribbon scarf tail wing feather ear horn antenna eye "
    "jaw tongue breast bust belt weapon prop slot socket attach armor armour pad buttock 指 髪 スカート 袖 尻尾 羽 翼",
    "palm": "palm",
    "toe": "toe toes toebase ball つま先 足先",
    "hand": "hand wrist 手首",
    "foot": "foot ankle 足首",
    "forearm": "forearm lowerarm lowarm loarm armlower elbow radius ulna ひじ 肘",
    "shin": "shin calf knee lowerleg lowleg loleg leglower foreleg tibia crus ひざ 膝",
    "upper_arm": "upperarm uparm armupper humerus bicep shldr 腕",
    "thigh": "thigh upperleg upleg legupper femur 足",
    "clavicle": "clavicle clav collar collarbone scapula 肩",
    "neck": "neck lowerneck upperneck 首",
    "head": "head 頭",
    "arm": "arm",
    "leg": "leg",
    "shoulder": "shoulder",
    "hips": "hips hip pelvis 下半身",
    "spine": "spine chest abdomen waist torso thorax lowerback upperback 上半身",
}
_WORDS = {synonym: word for word, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_RANKS = {word: rank for rank, word in enumerate(_SYNONYMS)}
_SIDES = {"left": 1, "right": -1, "lf": 1, "lt": 1, "rt": -1, "l": 1, "r": -1, "左": 1, "右": -1}
_HELPER = re.compile(
    r"\b(ik|fk|ctrl|ctl|pole|target|goal|mch|org|vis|tweak|effector|dummy|shadow|master)\b|control|orient|tracker"
)
_TWIST = re.compile(r"twist|\broll\b|share|correct|捩")
_END = re.compile(r"\b(end|nub|top|tip|site|leaf|先)\b")
_JAPANESE = sorted((token for token in (*_WORDS, *_SIDES, "捩", "先") if not token.isascii()), key=len, reverse=True)
_TOKEN = re.compile("|".join([*_JAPANESE, "[A-Z]+(?![a-z])", "[A-Z]?[a-z]+"]))


def read_labels(names: tuple[str, ...]) -> list[Label]:
    tokenized = [_tokens(name) for name in names]
    # A word that nearly every bone has is the character's or the exporter's name, even if it is "Wing" or "Shin".
    counts = Counter(token for tokens in tokenized for token in set(tokens))
    shared = {token for token, count in counts.items() if count > 0.8 * len(names)}
    labels = [_label(_without_first(tokens, shared)) for tokens in tokenized]
    # In Rigify's rigs, and in exports of them, only the DEF- bones move the mesh.
    deforming = [name.startswith("DEF-") for name in names]
    if any(deforms and label.word == "thigh" for deforms, label in zip(deforming, labels, strict=True)):
        return [replace(label, helper=not deforms) for deforms, label in zip(deforming, labels, strict=True)]
    return labels


def _tokens(name: str) -> list[str]:
    plain = re.split(r"[:|]", unicodedata.normalize("NFKC", name))[-1]
    return [part for token in _TOKEN.findall(plain) for part in _unglue(token.lower())]


def _unglue(token: str) -> tuple[str, ...]:
    """Split the side off a name such as "lfemur" or "handright"."""
    if token not in _WORDS:
        for side in _SIDES:
            for rest in (token.removeprefix(side), token.removesuffix(side)):
                if rest in _WORDS:
                    return side, rest
    return (token,)


def _without_first(tokens: list[str], shared: set[str]) -> list[str]:
    return [token for place, token in enumerate(tokens) if token not in shared or token in tokens[:place]]


def _label(tokens: list[str]) -> Label:
    sides = [_SIDES[token] for token in tokens if token in _SIDES]
    rest = [token for token in tokens if token not in _SIDES]
    compounds = [first + second for first, second in pairwise(rest) if first + second in _WORDS]
    words = [_WORDS[token] for token in (*rest, *compounds) if token in _WORDS]
    text = " ".join(rest)
    return Label(
        word=min(words, key=_RANKS.__getitem__, default=""),
        side=sides[-1] if sides else 0,
        helper=bool(_HELPER.search(text)),
        twist=bool(_TWIST.search(text)),
        end=bool(_END.search(text)),
        extras=max(len(rest) - len(compounds) - 1, 0),
    )
