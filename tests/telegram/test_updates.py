import json
from dataclasses import astuple
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.telegram.updates import (
    DraftStopped,
    File,
    ManagedBot,
    Membership,
    Message,
    Migration,
    Press,
    Sender,
    parse,
)

USER = {"id": 7, "is_bot": False, "first_name": "Ann", "last_name": "Lee", "username": "ann"}
ANN = Sender(7, "Ann Lee", "ann", False)
GROUP = {"id": -100, "type": "supergroup", "title": "Team"}
BASE = {"message_id": 3, "date": 1_800_000_000, "chat": GROUP, "from": USER}
PHOTO = [
    {"file_id": "large", "width": 900, "height": 600, "file_size": 5},
    {"file_id": "small", "width": 90, "height": 60},
]
LARGE = File("photo", "large", "", "image/jpeg", 5, 0)


def message(**fields):
    return parse({"message": BASE | fields})


def entity(kind, offset, length, **extra):
    return {"type": kind, "offset": offset, "length": length, **extra}


def test_it_reads_a_plain_message_and_its_edit():
    date = datetime.fromtimestamp(BASE["date"], UTC)
    assert message(text="hi") == Message(-100, "Team", False, 0, 3, date, ANN, "hi")
    edit = parse({"edited_message": BASE | {"text": "ho", "edit_date": BASE["date"] + 60}})
    assert (edit.edited, edit.text, (edit.date - date).seconds) == (True, "ho", 60)


def test_it_tells_a_topic_from_a_reply_chain():
    assert message(text="hi", message_thread_id=9).thread_id == 0
    opening = BASE | {"forum_topic_created": {"name": "Docs"}}
    sent = message(text="hi", message_thread_id=9, is_topic_message=True, reply_to_message=opening)
    assert (sent.thread_id, sent.topic_name, sent.quote, sent.quote_from) == (9, "Docs", "", None)


def test_it_names_no_sender_for_an_anonymous_admin():
    assert message(text="hi", sender_chat=GROUP).sender is None


def test_it_passes_on_what_was_quoted():
    earlier = BASE | {"caption": "first, second", "photo": PHOTO}
    reply = message(text="this", reply_to_message=earlier)
    assert (reply.quote, reply.quote_from, reply.quote_file) == ("first, second", ANN, LARGE)
    part = message(text="this", reply_to_message=earlier, quote={"text": "second"})
    assert part.quote == "second"


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        ({"sender_user": USER}, "Ann Lee"),
        ({"sender_user_name": "Hidden"}, "Hidden"),
        ({"chat": GROUP}, "Team"),
        ({"type": "new"}, "someone"),
    ],
)
def test_it_says_whose_words_were_forwarded(origin, name):
    assert message(text="hi", forward_origin=origin).forwarded_from == name


def test_it_keeps_hidden_links_and_code_as_markdown():
    entities = [
        entity("bold", 0, 7),
        entity("text_link", 3, 4, url="https://example.com/a"),
        entity("code", 8, 3),
        entity("pre", 12, 3, language="sh"),
    ]
    assert message(text="😀 docs a`b pwd", entities=entities).text == (
        "😀 [docs](https://example.com/a) `` a`b `` \n```sh\npwd\n```\n"
    )


def test_it_lists_who_is_addressed():
    entities = [
        entity("bot_command", 0, 11),
        entity("mention", 15, 4),
        entity("text_mention", 20, 3, user=USER),
    ]
    sent = message(text="/new@My_Bot 😀 @Bob Ann a@b.c", entities=entities)
    assert sent.mentions == {"my_bot", "bob", "7"}


def test_it_picks_the_file():
    album = message(photo=PHOTO, caption="look", media_group_id="5")
    assert (album.file, album.text, album.album) == (LARGE, "look", "5")
    gif = {"file_id": "g", "file_name": "a.mp4", "mime_type": "video/mp4", "duration": 2}
    expected = File("animation", "g", "a.mp4", "video/mp4", 0, 2)
    assert message(document=gif, animation=gif).file == expected


def test_it_flattens_a_rich_message():
    def paragraph(text):
        return {"type": "paragraph", "text": text}

    link = {"type": "url", "text": "this", "url": "https://example.com"}
    item = {"label": "1.", "has_checkbox": True, "blocks": [paragraph("fix")]}
    blocks = [
        paragraph(["See ", {"type": "bold", "text": link}]),
        {"type": "list", "items": [item]},
        {
            "type": "table",
            "cells": [[{"text": "a"}, {"text": "b"}], [{"text": "1"}, {"text": "2"}]],
        },
        {"type": "pre", "text": "ls", "language": "sh"},
    ]
    assert message(rich_message={"blocks": blocks}).text == (
        "See [this](https://example.com)\n1. [ ] fix\na | b\n1 | 2\n```sh\nls\n```"
    )


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"location": {"latitude": 1.5, "longitude": -2}}, "[Location: 1.5, -2]"),
        (
            {"venue": {"title": "Inn", "address": "1 Road", "location": {"latitude": 1}}},
            "[Venue: Inn, 1 Road (1)]",
        ),
        ({"contact": {"first_name": "Bo", "phone_number": "+1"}}, "[Contact: Bo +1]"),
        ({"poll": {"question": "Ship?", "options": [{"text": "Yes"}]}}, "[Poll: Ship?]\n- Yes"),
        ({"checklist": {"title": "Do", "tasks": [{"text": "a"}]}}, "[Checklist: Do]\n- [ ] a"),
        ({"dice": {"emoji": "🎲", "value": 4}}, "[Dice: 🎲 rolled 4]"),
        ({"text": "a\0b\ud800"}, "a␀b?"),
    ],
)
def test_it_puts_other_content_into_words(fields, words):
    assert message(**fields).text == words


def test_it_names_what_it_cannot_pass_on_and_skips_service_messages():
    assert message(paid_media={"star_count": 1}).unsupported == "paid media"
    assert message(new_chat_members=[USER]) is None
    assert message(text="hi", chat={"id": -5, "type": "channel"}) is None
    assert parse({"channel_post": BASE | {"text": "hi"}}) is None


def test_it_reads_the_other_updates():
    def membership(**member):
        return parse({"my_chat_member": {"chat": GROUP, "from": USER, "new_chat_member": member}})

    query = {"id": "1", "from": USER, "message": BASE, "data": "yes"}
    assert parse({"callback_query": query}) == Press("1", ANN, -100, 0, False, 3, "yes")
    assert membership(status="member") == Membership(-100, "Team", False, ANN, True)
    assert membership(status="restricted", is_member=True).present
    assert not membership(status="kicked").present
    assert message(migrate_to_chat_id=-200) == Migration(-100, -200)
    assert message(migrate_from_chat_id=-50) == Migration(-50, -100)
    managed = {"user": USER, "bot": {"id": 9, "username": "new_bot"}}
    assert parse({"managed_bot": managed}) == ManagedBot(ANN, 9, "new_bot")
    stop = {"chat": {"id": 7, "type": "private"}, "draft_id": 4}
    assert parse({"stopped_message_generation": stop}) == DraftStopped(7, 0, 4)


NAMES = st.sampled_from([
    "text", "caption", "entities", "offset", "length", "type", "url", "user", "id", "date", "chat",
    "from", "photo", "voice", "file_id", "rich_message", "blocks", "cells", "label", "quote",
    "reply_to_message", "forward_origin", "venue", "poll",
])  # fmt: skip
ODD = st.recursive(
    st.sampled_from([None, True, -1, 1, 2**70, 1e300, "", "code", "😀@\0\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.dictionaries(NAMES, ODD, max_size=5))
def test_it_survives_odd_fields_and_yields_storable_text(fields):
    if parsed := parse({"message": BASE | {"caption": "😀 hi"} | fields}):
        stored = json.dumps(astuple(parsed), default=str, ensure_ascii=False).encode()
        assert rb"\u0000" not in stored
