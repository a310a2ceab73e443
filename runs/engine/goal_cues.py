"""The words with which a goal directs more than one job, in English, Chinese, Japanese and Korean.

The patterns see lowercase text from which quotations, questions and descriptions have been removed.
"""

import re

_MAKE = "build|create|design|develop|draft|generate|implement|make|plan|prepare|produce|set up|write"
JOB = (
    f"(?:{_MAKE}|add|analy[sz]e|assess|audit|back up|benchmark|book|check|clean|collect|compile|configure|crawl|"
    "debug|deploy|document|download|edit|email|evaluate|export|extract|fact-check|fetch|find|fix|forecast|gather|"
    "identify|import|install|interview|investigate|launch|load|merge|migrate|notify|optimi[sz]e|outline|profile|"
    "proofread|propose|publish|recommend|reconcile|refactor|release|research|review|rewrite|run|schedule|scrape|"
    "send|ship|summari[sz]e|survey|test|train|translate|update|upgrade|upload|validate|verify|visuali[sz]e)"
)
_CLAUSE = r"(?:^|[.;:!?,] |\n|\band |\bplease |\byou |\b(?:need|want|like) to |\bthen )"
# Any verb will do after "then", as long as it is an order: not "then the war ended" or "then finds home".
_ORDER = (
    r"(?!(?:the|an?|i|we|he|she|it|they|this|some|again|and|or|in|on|at|by|to|is|was|what|week|month|year)\b)"
    r"(?![a-z]+(?:[^sue]s|es|[^e]ed)\b|[a-z]{3,}ing\b)[a-z]+"
)
_WORKERS = "(?:agent|analyst|writer|reviewer|researcher|expert|engineer|specialist|editor|team)s"

_ZH_MAKE = "开发|開發|编写|編寫|撰写|撰寫|设计|設計|实现|實現|创建|构建|搭建|制作|制定|起草|准备|準備|生成|写|寫"
ZH_JOB = (
    f"(?:{_ZH_MAKE}|部署|测试|測試|调研|调查|調查|研究|分析|整理|收集|审查|审核|发布|發布|评估|迁移|修复|抓取|"
    "清洗|总结|翻译|校对|导出|优化)"
)
_JA_MAKE = "作成|開発|実装|設計|構築|準備|用意|執筆|策定|制作"
JA_JOB = f"(?:{_JA_MAKE}|調査|分析|収集|整理|テスト|デプロイ|公開|レビュー|検証|評価|移行|修正|翻訳|要約|校正)"
_KO_MAKE = "작성|개발|구현|설계|구축|준비|수립|제작"
KO_JOB = f"(?:{_KO_MAKE}|조사|분석|수집|정리|테스트|배포|게시|검토|검증|평가|수정|번역|요약|교정)"

_CUES = {
    "It orders steps in a sequence": [
        rf"{_CLAUSE}(?:first|firstly|start by|begin by)\b.+\b(?:then|next|second|secondly|finally|after)\b",
        rf"\S.*\b(?:then|afterwards?|after that|after which|subsequently),? (?:please |also )?{_ORDER}",
        rf"(?:[.;,] |\n|\band )(?:finally|lastly|next),? (?:please )?{_ORDER}",
        rf"\b(?:once|when|after) (?:\S+ ){{0,4}}(?:done|finished|complete|completed|ready|approved),? {JOB}\b",
        rf"{_CLAUSE}(?:after|before) [a-z]+ing\b[^.,]+, {JOB}\b",
        rf"{_CLAUSE}{JOB} .+\b(?:followed by\b|(?:before|after) {JOB.replace('e|', 'e?|')}[a-z]?ing\b)",
        r"(?<![优優祖领領事原率])先(?!生).{2,}(?:再|其次|之[后後]|最[后後])",
        r".{2,}(?:然[后後]|接着|接著|随后|隨後|接下来).{2,}",
        rf"{ZH_JOB}.+(?:之[后後]|完成[后後]|[后後],|,最[后後]).*{ZH_JOB}",
        r"(?:まず|最初に|はじめに|初めに).{2,}(?:次に|それから|その後|最後に|続いて|そして|てから)",
        r"[てでし、。](?:それから|その後|次に|続いて|最後に).{2,}",
        rf"{JA_JOB}(?:してから|した後|した上で).{{2,}}",
        r"(?:먼저|우선).{2,}(?:나서|다음|그 ?후|이후|마지막으로|[한은] (?:후|뒤))",
        r"\S.+(?:그리고 나서|그러고 나서|그런 다음|그 ?다음에?|그 후에?|마지막으로) \S",
        rf"{KO_JOB}(?:한 (?:후|뒤|다음)|하고 나서)",
    ],
    "It numbers its steps": [
        r"\b(?:step|phase|stage) (?:1|one)\b\W*(?:\w+\W+){2,}?(?:step|phase|stage) (?:2|two)\b",
        r"\b(?:step|phase|stage) (?:1|one) ?[:-].+\b(?:step|phase|stage) (?:2|two)\b",
        r"第[一1](?:步|阶段|階段|段階|に|[,、]).{3,}第[二2]",
        r"(?:步骤|步驟|ステップ|手順|단계) ?[1一].{3,}(?:步骤|步驟|ステップ|手順|단계) ?[2二]",
        r"1 ?단계.{4,}2 ?단계|첫째[, ].{3,}둘째|첫 ?번째로.{3,}두 ?번째로",
    ],
    "It asks agents to work together": [
        rf"{_CLAUSE}(?:coordinate|collaborate|orchestrate|delegate|team up) (?!system|geometry|plane)",
        r"\bwork(?:ing)? together\b|\bas a team\b|\bin collaboration\b|\b(?:split|divide) (?:up )?the (?:work|tasks)\b",
        rf"\b(?:have|get|ask|let) (?:another|a second|the other) \w+|{_CLAUSE}(?:have|let|ask) the {_WORKERS}\b",
        r"\b(?:review|check|critique|verify|challenge) (?:each other|one another)",
        rf"\b(?:have|get|ask|let|use) (?:the )?(?:two|three|four|five|several|multiple|\d+) (?:\w+ )?{_WORKERS}\b",
        rf"\b(?:have|get|ask) (?:an?|the|another) (?:\w+ ){{1,2}}(?:to )?{JOB}\b.+\band (?:an?|the|another) ",
        r"分工|(?:协调|協調|组织).{0,8}(?:团队|團隊|部门)|(?:协作|協作|合作|协同)完成|(?:互相|相互|交叉)(?:审|審|检查|评)",
        r"(?:協力|連携|分担|手分け)して|相互に?レビュー",
        r"(?:협력|협업|분담)(?:해서|하여|해 )|서로 (?:검토|리뷰)",
    ],
    "It asks for work in parallel": [
        rf"{_CLAUSE}(?:{JOB}|do|work|compare|process|locali[sz]e|[a-z]+ (?:all|both|these|each|the (?:two|three)))\b"
        r".*\b(?:in parallel|concurrently|simultaneously|at the same time)\b",
        rf"{_CLAUSE}(?:in parallel|concurrently|simultaneously|at the same time|meanwhile),? {_ORDER}",
        rf"(?:并行|並行|同时|同時|分别|分別)地?(?:{ZH_JOB}|进行|進行|处理|完成)",
        rf"(?:並行して|並列で|同時に).{{0,20}}(?:{JA_JOB}|進め|実行)",
        rf"(?:동시에|병렬로|병행하여).{{0,20}}(?:{KO_JOB}|진행|실행)",
    ],
    "It asks for several deliverables": [
        rf"{_CLAUSE}{JOB} (?!and\b|or\b)\S.*(?:[.;,] |\n|\b(?:and|plus|then) )(?:also )?{JOB} (?!and\b|or\b)\w",
        rf"(?:{_CLAUSE}(?:{_MAKE})|\bneed|\bwant) (?:me |us )?an? [^,.]+, an? [^,.]+(?:,| and) (?:and )?an? ",
        rf"{_CLAUSE}prepare (?:(?:[\w-]+ ){{0,2}}[\w-]+, ){{3,}}",
        rf"{ZH_JOB}.{{2,}}(?:并且?|並且?|以及|,|;|。)(?:为其|对其|再)?{ZH_JOB}.",
        rf"(?:{_ZH_MAKE})[^。]*(?:、[^、。]{{2,10}}){{3,}}",
        rf"(?:{JA_JOB}し|作っ|書い|調べ|集め)て?、?.{{2,}}(?:{JA_JOB}(?:し|する)|作って|書いて|まとめて)",
        rf"(?:[^、。]{{2,10}}、){{3,}}[^、。]{{2,12}}を(?:{_JA_MAKE}|作)",
        rf"(?:{KO_JOB}(?:하고|해서|하여)|만들고|모으고).{{2,}}(?:{KO_JOB}(?:하|해)|만들어|만드세요|써 |쓰세요)",
        rf"(?:[^,.]{{2,12}}, ){{3,}}[^,.]{{2,14}}[을를] (?:{_KO_MAKE}|만들|만드)",
    ],
}
CUES = {reason: [re.compile(pattern, re.DOTALL) for pattern in patterns] for reason, patterns in _CUES.items()}
