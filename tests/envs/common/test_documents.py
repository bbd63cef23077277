import pytest

from scoutgym.envs.common import documents


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return documents.read_document(path)

    return read


def test_names_stay_text(read):
    names = ["no", "007", "1e3", "12:30", "2024-01-02", "Café"]
    assert [entry.text() for entry in read(f"[{', '.join(names)}]")] == names


@pytest.mark.parametrize(
    "content",
    [
        "free_thresh: 0.25",
        "FREE-THRESH: '0.25'\r\n\r\n",
        "Free Thresh:\N{NO-BREAK SPACE}25e-2",
        "free_thresh: .25".encode("utf-8-sig"),
        "free_thresh: 0.25".encode("utf-16"),
        '{\n\t"free_thresh":0.25\n}',
        "base: &base {free_thresh: 0.25}\n<<: *base",
        "<<: {free_thresh: 0.5}\nfree_thresh: 0.25",
    ],
)
def test_ways_to_type_the_same_thing(read, content):
    assert read(content)["free_thresh"].number() == 0.25


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nx: 0,5", "line 2: x must be a number, with a decimal point"),
        ("a: 1\nx: nan", "line 2: x must be a finite number"),
        ("x: 11", "from 0 to 10"),
        ("x: [1]", "must be a single value, not a list"),
        ("x:\ny: 1", "needs a value for 'x'"),
        ("x: 1\nX: 2", "line 2: 'x' appears twice"),
        ("x: 1\nx: 2", "line 2: 'x' appears twice"),
        ("x:1", "a space after each colon"),
        ("a: 1\n```", "line 2: not valid YAML or JSON near '```'"),
        ("# nothing", "is empty"),
        ("x: é ".encode("latin-1"), "Save it as UTF-8"),
        ("&self {<<: *self}", "needs a value for 'x'"),
        ("a: 1\n<<: 3", "line 2: expected a mapping"),
        ("[a]: 1", "line 1: expected a scalar"),
        pytest.param("[" * 200, "nested more than", id="deep"),
    ],
)
def test_errors_name_the_file_and_the_cause(read, content, message):
    with pytest.raises(ValueError, match=rf"file\.yaml.*{message}"):
        read(content)["x"].number(0, 10)


def test_tags_build_no_objects(read):
    assert [item.text() for item in read("!!python/object/apply:int ['7']")] == ["7"]


def test_merges_of_merges_are_read_once(read):
    lines = [f"m{n + 1}: &m{n + 1} {{<<: [*m{n}, *m{n}]}}" for n in range(60)]
    assert read("\n".join(["m0: &m0 {x: 3}", *lines]))["m60"]["x"].number() == 3


def test_flags_choices_and_unknown_keys(read):
    document = read("on: Yes\noff: 0\ndriver: PIONEER")
    assert (document["on"].flag(), document["off"].flag()) == (True, False)
    assert document["driver"].choice(["arduino", "pioneer"]) == "pioneer"
    with pytest.raises(ValueError, match="line 3: Unknown key 'driver'"):
        document.check_keys(["on", "off"])


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="larger than the limit"):
        read("x: 1234567890")


def test_the_number_of_values_has_a_limit(read, monkeypatch):
    monkeypatch.setattr(documents, "MAX_VALUES", 5)
    assert len(list(read("[1, 2, 3, 4]"))) == 4
    with pytest.raises(ValueError, match="limit of 5 values"):
        read("[1, 2, 3, 4, 5]")
