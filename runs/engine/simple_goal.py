"""Tell a goal that one agent can answer from one that needs a plan, without asking a model."""

import math
import re
import unicodedata

import regex

from runs.engine.goal_cues import CUES, JA_JOB, JOB, KO_JOB, ZH_JOB

MOST_UNITS = 200

_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_CJK = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー]")

_QUOTATION = re.compile(r"```.*?```|`.*?`|\".*?\"|“.*?”|「.*?」|『.*?』|《.*?》|(?<!\w)'[^']*'(?!\w)", re.S)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?= )|[。]|[!?](?=[^\x00-\x7f])|$)\s?", re.M)
_QUESTION = re.compile(
    r"^(?:what|which|who|whose|why|how|where|is|are|was|were|does|did|should|(?:do|can|could) (?!you\b)(?=.*\?))\b"
    r"|\?\s*$|什么|什麼|为何|如何|怎么|怎麼|哪|[吗嗎呢]。?$|(?:です|ます)か|とは|(?:나요|까요|니까|인가요)"
)
_REQUEST = re.compile(
    r"\b(?:can|could|would|will) you\b|\bplease\b|^first\b|"
    r"[请請]|帮我|幫我|能否|ください|もらえ|いただけ|주세요|주시|줄래"
)
_NEXT_ORDER = rf"[.;!?]\s|\n|$|(?:,| and| then)+ (?={JOB} (?:an?|the|it|them|each|\d+|two|three)\b)|, (?:and )?then\b"
# What follows these words is the subject of one job, up to where the next order begins.
_DESCRIPTION = re.compile(
    r"(?:(?<=\bexplain )|(?<=\bdescribe )|(?<=\bdefine )|"
    r"(?<!after )\b(?=(?:that|which|who|where|whether|about|how|why) ))"
    rf"(?!that is (?:done|finished|complete|ready)).+?(?={_NEXT_ORDER})|\bif [^.;\n]+?\bthen\b"
)
_MATERIAL = re.compile(
    r"\b(?:(?:this|these|the following) (?:sentence|text|line|phrase|paragraph)|"
    r"(?:rewrite|rephrase|translate|proofread|summari[sz]e|shorten) (?:this|the following|to|into))[^:\n]{0,30}:.*",
    re.S,
)
_ASKS_TO_EXPLAIN = re.compile(r"^(?:请|請)?(?:解释|解釋|介绍|说明)|(?:説明して|教えて)[^、]*$|(?:설명해|알려) ?\S*$")
_LABELLED_STEP = re.compile(r"(?:step|phase|stage) \d+ ?:")
_CJK_JOB = re.compile(f"{ZH_JOB}|{JA_JOB}|{KO_JOB}")

_LIST_MARK = re.compile(r"^(?:[-*+•–] |[•・]|\(?\d{1,2}[.)、](?!\d) ?|[a-h][.)] |[一二三四五]、)", re.M)
_INLINE_LIST = re.compile(r"(?<![\w.(])\(?1[.)、](?!\d) ?[^\W\d].+?(?<![\da-z.])\(?2[.)、](?!\d) ?[^\W\d]")
_TAKES_A_LIST = re.compile(
    r"\b(?:sort|rank|order|alphabeti[sz]e|pick|choose|translate|compare|summari[sz]e|proofread|count|convert|"
    r"format|rephrase|classify|sum|explain|define)\b|排序|翻译|选出|比较|並べ|翻訳|選んで|정렬|번역|골라"
)


def complexity_signs(goal: str) -> list[str]:
    """Why the goal needs a team, in words for the run page. A simple goal has none."""
    if (units := length_in_units(goal)) > MOST_UNITS:
        return [f"It is long: {units:,} units, where a simple goal has at most {MOST_UNITS}"]
    text = _QUOTATION.sub("x", _normalised(goal))
    introduction, listed = _split_at_list(text)
    if listed and (_is_question(introduction) or _TAKES_A_LIST.search(introduction)):
        text, listed = introduction, False
    orders = _orders_in(text)
    signs = [reason for reason, patterns in CUES.items() if any(each.search(orders) for each in patterns)]
    return ["It lists several jobs", *signs] if listed else signs


def length_in_units(goal: str) -> int:
    """A length that means about the same in every script."""
    words = sum(len(word) if len(word) > 32 else min(len(word), 4) for word in _ASCII_WORD.findall(goal))
    others = "".join(_ASCII_WORD.sub("", goal).split())
    return math.ceil(words + len(others) + 1.25 * len(_CJK.findall(others)))


def _normalised(goal: str) -> str:
    # Compatibility folding would turn a circled number into a bare digit.
    folded = unicodedata.normalize("NFKC", re.sub("[①-⑳]", "\n- ", goal)).lower().replace("’", "'")
    return "\n".join(" ".join(words) for line in folded.splitlines() if (words := line.split()))


def _split_at_list(text: str) -> tuple[str, bool]:
    marks = list(_LIST_MARK.finditer(text))
    first = marks[0] if len(marks) > 1 else _INLINE_LIST.search(text)
    return (text[: first.start()].strip(), True) if first else (text, False)


def _is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence)) and not _REQUEST.search(sentence)


def _orders_in(text: str) -> str:
    """Describing is not directing, so only what the goal tells someone to do is searched for cues."""
    sentences = _SENTENCE.findall(_MATERIAL.sub("x", text))
    return _DESCRIPTION.sub("x ", "".join("x. " if _only_asks(each.strip()) else each for each in sentences))


def _only_asks(sentence: str) -> bool:
    if _LABELLED_STEP.match(sentence):
        return False
    return _is_question(sentence) or bool(_ASKS_TO_EXPLAIN.search(sentence) and not _CJK_JOB.search(sentence))
