import pytest

from runs.engine.fit import Fit
from teams.spec import AgentSpec


def fit_of(**agents):
    return Fit([AgentSpec(name=name, **fields) for name, fields in agents.items()])


def test_a_score_is_capability_hits_plus_a_fraction_for_other_words():
    fit = fit_of(ada={"capabilities": ["translation"], "system_prompt": "You handle contracts."})
    assert fit.scores("Translation of a contract", ["ada"]) == {"ada": 2 + 1 / 2}


def test_one_capability_outweighs_any_number_of_words_in_a_prompt():
    text = "Draft quarterly revenue forecast charts"
    scores = fit_of(ada={"system_prompt": text}, bo={"capabilities": ["charts"]}).scores(text, ["ada", "bo"])
    assert scores["bo"] > 1 > scores["ada"] > 0


@pytest.mark.parametrize(
    ("description", "text"),
    [
        ("Knows SQL", "Tune this sql query"),
        ("Writes C++", "Port it to C++"),
        ("Переводит договоры", "Проверь договор"),
        ("负责数据分析", "请分析销量"),
        ("データを翻訳します", "この文章の翻訳"),
        ("보고서를 작성합니다", "보고서 초안"),
        ("अनुवाद विशेषज्ञ", "इसका अनुवाद"),
    ],
)
def test_descriptions_count_with_short_terms_and_in_any_script(description, text):
    scores = fit_of(ada={"description": description}, bo={"description": "Bakes bread"}).scores(text, ["ada", "bo"])
    assert scores["ada"] > scores["bo"] == 0


def test_short_terms_match_whole_words_only_and_stop_words_never():
    fit = fit_of(ada={"description": "You own the API, and that is all"})
    assert fit.scores("That is the rapid one, and you know it", ["ada"]) == {"ada": 0}


def test_only_the_agents_asked_about_are_scored():
    assert list(fit_of(ada={}, bo={}).scores("anything", ["bo"])) == ["bo"]


def test_shared_words_explain_a_score_with_capabilities_first():
    fit = fit_of(ada={"capabilities": ["sql"], "description": "Testing of databases"})
    assert fit.shared_words("Test the SQL database", "ada") == ["sql", "database", "test"]
