import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import Refusal
from common.limits import limits
from evals.formats.set_files import read_set_file, write_set_file
from evals.formats.sets import CaseSpec, SetHeader

HEADER = SetHeader(name="faq", version="1.10")
CLEAN = 'id,input,expected,tags\na,"Café, please",yes,"smoke, billing"\nb,"Two\nlines",007,\n'
CASES = [
    CaseSpec(id="a", input="Café, please", expected="yes", tags=["smoke", "billing"]),
    CaseSpec(id="b", input="Two\nlines", expected="007"),
]


def cases_in(text, filename="cases.csv"):
    return read_set_file(filename, text.encode())["cases"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffID;Input;Expected;Tags\r\n;;;\r\n"
        'a;Café, please;yes;smoke, billing\r\n\r\nb;"Two\r\nlines";007;\r\n;;;\r\n',
        'sep=;\nSupport cases;;;\n\nid;input;expected;tags;\na;Café, please;yes;"smoke;billing";\nb;"Two\nlines";007\n',
        'Tags\tExpected Output\tQuestion\tCase ID\nsmoke|billing\tyes\tCafé, please\ta\n\t007\t"Two\nlines"\tb',
        CLEAN.replace("a,", " a , ").replace("id,input", " id , input "),
    ],
    ids=["clean", "excel", "title rows", "tabs and synonyms", "padded"],
)
def test_a_csv_reads_the_same_however_it_was_saved(text):
    assert cases_in(text) == CASES


def test_other_columns_become_metadata_and_missing_ids_are_numbered():
    assert cases_in("input,locale\nHello,en\n") == [CaseSpec(id="case-1", input="Hello", metadata={"locale": "en"})]


def test_a_file_of_one_column_keeps_its_commas():
    assert [case.input for case in cases_in("Input\nOne, two\nThree; four\n")] == ["One, two", "Three; four"]


def test_a_cell_may_hold_a_very_long_answer():
    assert len(cases_in(f"input,expected\nWrite a book,{'a' * 200_000}\n")[0].expected) == 200_000


def test_yaml_keeps_answers_as_they_were_typed():
    text = "version: 1.10\ncases:\n" + "".join(f"- input: a\n  expected: {each}\n" for each in ("no", "007", "12:30"))
    read = read_set_file("cases.yaml", text.encode())
    assert [read["version"], *(case.expected for case in read["cases"])] == ["1.10", "no", "007", "12:30"]


@pytest.mark.parametrize(
    ("filename", "data", "named"),
    [
        ("a.csv", b"id,text\n1,Hello\n", "No column is called `input`"),
        ("a.csv", b"input,Input\na,b\n", "Two columns are called input"),
        ("a.csv", b"id,input\n1,Hello, world\n", "line 2: This row has more cells"),
        ("a.csv", b'id,input\n1,ok\n2,"never closed\n3,lost\n', "line 3: This is not valid CSV"),
        ("a.csv", b"id,input\n1,ok\n2,\n", "line 3: input: A case needs an input"),
        ("a.csv", "input\nCafé\n".encode("cp1252"), "save it as “CSV UTF-8”"),
        ("a.csv", b"input\n", "holds no case"),
        ("a.jsonl", b'{"input": "a"}\n\n{"input": \n', "line 3: This is not valid JSON"),
        ("a.jsonl", b'{"input": "a", "expectd": "b"}\n', "line 1: expectd: Unknown field"),
        ("a.jsonl", b'{"input": "a"}\r{"input": null}', "line 2: input: Field required"),
        ("a.json", b'{"name": "a"}', "a list of cases"),
        ("a.xlsx", b"PK\x03\x04\xff", "must end in"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_place_and_cause(filename, data, named):
    with pytest.raises(Refusal, match=named):
        read_set_file(filename, data)


def test_too_many_cases_are_refused_by_the_limit_s_name(monkeypatch):
    monkeypatch.setattr(limits, "max_cases", 2)
    with pytest.raises(Refusal, match="OMAWEB_MAX_CASES"):
        cases_in("input\na\nb\nc\n")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "'=quoted", '=HYPERLINK("x")'])
def test_a_cell_that_looks_like_a_formula_stays_text_in_a_spreadsheet_and_comes_back_unchanged(text):
    case = CaseSpec(id=text, input=text, expected=text, tags=[text])
    written = write_set_file(HEADER, [case], "csv")
    assert list(csv.reader(io.StringIO(written)))[1][:4] == [f"'{text}"] * 4
    assert cases_in(written) == [case]


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
labels = st.text("ab,;|[= é", min_size=1, max_size=5).filter(str.strip)
values = st.recursive(
    texts | st.integers(-9, 9) | st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)
cases = st.builds(
    CaseSpec,
    id=labels,
    input=values.filter(lambda value: str(value).strip()),
    expected=st.none() | values,
    tags=st.lists(labels, max_size=2),
    metadata=st.dictionaries(labels, texts, max_size=2),
)


@pytest.mark.parametrize("file_format", ["json", "jsonl", "yaml", "csv"])
@given(st.lists(cases, min_size=1, max_size=2))
def test_what_is_exported_imports_unchanged(file_format, written):
    assert cases_in(write_set_file(HEADER, written, file_format), f"faq.{file_format}") == written
