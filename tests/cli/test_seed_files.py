import pytest

from procgen_lab.cli.seed_files import add_seeds, read_seeds


@pytest.mark.parametrize(
    "content",
    [
        b"2\n-7\n9007199254740993\n",
        b"\xef\xbb\xbf2\r\n-7\r\n\r\n9007199254740993",
        b"# found, on Monday\n 2  # crate, in a doorway\n-7\n2\n9007199254740993\n",
        b'"Seed"\r"2"\r"-7"\r"9007199254740993"\r',
        b"2;;\n-7;;\n;;\n9007199254740993;;\n",
        b'recipe,seed,note\na,2,"x, y"\nb,-7,#4\nc,9007199254740993,\n',
        b"row\tseed\n0\t2\n1\t-7\n2\t9007199254740993\n",
    ],
)
def test_as_people_save_it(tmp_path, content):
    (path := tmp_path / "seeds.txt").write_bytes(content)
    assert read_seeds(path) == [2, -7, 9007199254740993]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\n9.0072E+15\n", "line 2 has '9.0072E"),
        (b"1\n1,234\n", "line 2 has '1,234'"),
        (b"seed\n1,234\n", "line 2 has '1,234'"),
        (b"note,seed\na,1,234\n", "line 2"),
        (b"recipe,seed\na,2\nb,5\nTotal,7\n", "line 4 starts with 'Total'"),
        (b"Bad seeds\n1\n", "start any other line with #"),
        (b"1\n#REF!\n", "line 2 has '#REF!'"),
        (b"# none yet\n", "holds no seeds"),
        (b"99999999999999999999\n", "64 bits"),
        ("1\n".encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    (path := tmp_path / "seeds.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_seeds(path)


def test_a_table_is_not_added_to(tmp_path):
    (path := tmp_path / "seeds.csv").write_text("recipe,seed\na,2\n")
    with pytest.raises(ValueError, match="is a table"):
        add_seeds(path, [3])
