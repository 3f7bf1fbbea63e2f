import random
import re
from collections import Counter

import pytest

from bots.telegram.rendering import (
    Chunk,
    bold,
    code,
    compose,
    italic,
    pre,
    preview,
    render,
)
from tests.doubles.telegram import Message, rules, schema

COMMONMARK = schema.DATA / "commonmark-spec.txt"
ANSWER = """\
## Done 🎉

I changed **two `files` 😀** and *one* [setting](https://example.com/a_b "Docs"):

1. [app.py](/srv/app.py#L8), see README.md
   - [x] ~~old~~ `List<String>`

> Note:
> ```sh
> echo $HOME
> ```

| Name | Size |
|------|-----:|
| 日本 | 12 |

```python
def f(*args, **kwargs): ...
```
"""


def accepted(chunks):
    for chunk in chunks:
        rules.check_text(chunk.text, chunk.entities)
        assert rules.units(chunk.text) <= 4096
    return chunks


def shown(markdown):
    [chunk] = accepted(render(markdown))
    return chunk.text


def styled(chunk, kind):
    return Message(chunk.params(), from_bot=True).styled(kind)


def everything(chunks):
    """All that a reader can get at: the text, the links and the names of languages."""
    extras = (e.get("url", "") + e.get("language", "") for c in chunks for e in c.entities)
    return "".join(chunk.text for chunk in chunks) + "".join(extras)


@pytest.mark.parametrize(
    "text",
    [
        "List<String> and std::map<int, T> and <std::vector>",
        "<result>\nfoo\n</result>",
        "<div>",
        "echo $HOME/$USER",
        "__init__.py, __name__ and pkg/_private_/x",
        "2*3*4 and x**2 + y**2 and (a+b)*c*(d)",
        "a || b || c",
        r"C:\dir\*.txt and C:\*.log and \\server\share",
        r"grep 'a\|b' foo\.bar \(x\)",
        "make \\\nall",
        "src/*.py, lib/*.js or **/*.md and **/*.rs",
        "~/a and ~b~ or ~5",
        "handlers[name](event)",
        "x[^1] and [y][2]\n\n[^1]: note\n[2]: https://example.com",
        "&lt; and &amp; and &#35;",
        ">>> 1 + 1",
        "7. seven\n9. nine\n9. again",
        "#",
    ],
)
def test_it_leaves_code_like_text_as_written(text):
    assert shown(text) == text


def test_it_formats_an_answer():
    [chunk] = accepted(render(ANSWER))
    assert chunk.text == (
        "Done 🎉\n\nI changed two files 😀 and one setting (Docs):\n\n"
        "1. /srv/app.py#L8, see README.md\n   • ☑ old List<String>\n\nNote:\n\necho $HOME\n\n"
        "Name | Size\n-----+-----\n日本 |   12\n\ndef f(*args, **kwargs): ..."
    )
    assert styled(chunk, "bold") == ["Done 🎉", "two ", " 😀"]
    assert styled(chunk, "italic") == ["one"]
    assert styled(chunk, "strikethrough") == ["old"]
    assert styled(chunk, "text_link") == ["setting"]
    assert styled(chunk, "code") == ["files", "/srv/app.py#L8", "README.md", "List<String>"]
    assert styled(chunk, "blockquote") == ["Note:\n\necho $HOME"]
    assert [e.get("language") for e in chunk.entities if e["type"] == "pre"] == [
        "sh",
        None,
        "python",
    ]


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("[the docs](docs/a.txt)", "the docs (docs/a.txt)"),
        ("[here](http://localhost:8000)", "here (http://localhost:8000)"),
        ("[](https://example.com)", "https://example.com"),
        (r"\*not\* snake\_case", "*not* snake_case"),
        ("这是**重点**内容 _so_ __very much__", "这是重点内容 so very much"),
        ("|a|b|\n|-|-|\n|1|2|3|\n|x\\|y|", "a   | b\n----+---+--\n1   | 2 | 3\nx|y"),
        ("|a|b|\n|-|-|\n|1|" + "wide " * 20 + "|3|", "a | b\n\n1 | " + "wide " * 20 + "| 3"),
        ("```src/app.js\nx\n```", "src/app.js\nx"),
        ("- old\n+ new", "• old\n\n+ new"),
        ("a\0b\ud800 *c*", "a␀b? c"),
    ],
)
def test_it_keeps_what_telegram_cannot_format(markdown, text):
    assert shown(markdown) == text


def test_it_leaves_a_very_wide_table_as_written():
    table = "|a" * 200 + "\n" + "|-" * 200 + "\nx" * 200
    assert shown(table) == table


def test_it_sets_file_names_as_code_but_not_addresses():
    [chunk] = render("See (src/main.py:12), README.md. Not https://a.com/b.md or me@host.sh")
    assert styled(chunk, "code") == ["src/main.py:12", "README.md"]


def test_it_splits_a_code_block_between_lines_and_keeps_its_language():
    lines = [f"    line_{number} = '😀'" for number in range(600)]
    chunks = accepted(render("```python\n" + "\n".join(lines) + "\n```"))
    assert len(chunks) == 3
    assert [line for c in chunks for line in styled(c, "pre")[0].split("\n")] == lines
    assert {e["language"] for chunk in chunks for e in chunk.entities} == {"python"}


def test_it_splits_at_the_best_boundary():
    paragraph = "word " * 499 + "word"
    assert [c.text for c in render(f"{paragraph}\n\n{paragraph}")] == [paragraph] * 2
    assert {word for c in compose("word " * 2000) for word in c.text.split()} == {"word"}
    family = "👩\u200d👩\u200d👧"
    assert {c.text.replace(family, "") for c in accepted(compose("x" + family * 900))} == {"x", ""}


def test_it_starts_a_new_message_rather_than_lose_an_entity():
    assert sum(len(c.entities) for c in accepted(render("`x` " * 600))) == 600
    links = f"[a](https://example.com/{'p' * 900}) " * 40
    assert sum(len(c.entities) for c in accepted(render(links))) == 40


def test_it_sends_no_blank_message():
    assert render(" \n\u200b\n") == compose("") == []
    assert preview("\n") is None
    assert [c.text for c in accepted(compose("a" + " \n" * 9000 + " " * 9000 + "b"))] == ["a", "b"]


def test_it_composes_untrusted_text_as_text():
    [chunk] = accepted(
        compose(
            bold("😀*a*"), " <b>", italic(""), code("`x`"), pre("y", "not a language"),
        )
    )  # fmt: skip
    assert chunk.params() == {
        "text": "😀*a* <b>`x`y",
        "entities": [
            {"type": "bold", "offset": 0, "length": 5},
            {"type": "code", "offset": 9, "length": 3},
            {"type": "pre", "offset": 12, "length": 1},
        ],
    }
    assert compose("**a** README.md") == [Chunk("**a** README.md", [])]


def test_it_previews_every_prefix_of_a_streamed_answer():
    for end in range(1, len(ANSWER) + 1):
        assert [preview(ANSWER[:end])] == accepted(render(ANSWER[:end]))


def test_it_previews_the_end_of_a_long_answer_in_its_code_block():
    before = ANSWER * 500 + "\n```rust\n" + "let x = 2 * *y;\n" * 1000
    [chunk] = accepted([preview(before + "last")])
    assert chunk.text.startswith("…\n\nlet x")
    assert styled(chunk, "pre")[0].endswith("*y;\nlast")
    assert chunk.entities[0]["language"] == "rust"
    assert styled(preview(before + "```\n**after**"), "bold") == ["after"]
    assert accepted([preview("`😀` " * 5000 + "end")])[0].text.endswith("end")


@pytest.mark.skipif(not COMMONMARK.exists(), reason="needs ../shared/data/commonmark-spec.txt")
def test_it_keeps_every_word_of_every_commonmark_example():
    examples = re.findall(r"(?ms)^`{32} example\n(.*?)^\.$", COMMONMARK.read_text())
    assert len(examples) > 600
    for example in examples:
        markdown = example.replace("→", "\t")
        lost = Counter(filter(str.isalnum, markdown))
        lost -= Counter(everything(accepted(render(markdown))))
        assert not lost, markdown


def test_it_drops_nothing_but_markup_from_random_text():
    markup = [*'*_~`#>|[]()<\\!-+=:"', "**", "```", "](", "\n\n", "\n|-|-|\n", "\n- ", "\n1. "]
    content = [*"aZ7é日😀$&;/.,^{}@%?", "a.py", "https://a.com/", " ", " ", "\n", "    ", "\t"]
    generator = random.Random(1)
    for _ in range(3000):
        markdown = "".join(generator.choices(markup + content, k=generator.randint(1, 40)))
        lost = Counter(markdown) - Counter(everything(accepted(render(markdown))))
        assert set(lost) <= set('*_~`#>|[]()<\\!-+=:" \t\n'), markdown


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("> ", ""),
        ("- ", ""),
        ("*a ", " a*"),
        ("![a", "](u)"),
        ("[a](", ""),
        ("a.", ""),
        ("a\\", ""),
    ],
)
def test_it_survives_deep_nesting_without_swelling(opening, closing):
    markdown = opening * 10_000 + "x" + closing * 10_000
    text = everything(accepted(render(markdown)))
    assert text.count("a") == markdown.count("a")
    assert "x" in text
    assert len(text) < 2 * len(markdown)
