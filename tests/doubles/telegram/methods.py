"""The Bot API's methods. Each runs under the bot's lock."""

import re
import time
from functools import partial

from tests.doubles.telegram import delivery, rules
from tests.doubles.telegram.calls import File, Refusal, bad_request, require
from tests.doubles.telegram.messages import Draft

METHODS = {}
MAX_DOWNLOAD = 20 << 20
NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the "
    "same as a current content and reply markup of the message"
)


def method(function):
    first, *rest = function.__name__.split("_")
    METHODS[first + "".join(map(str.title, rest))] = function
    return function


def _room(bot, params):
    chat_id = str(params["chat_id"])
    room = bot.rooms.get(int(chat_id)) if chat_id.lstrip("-").isdigit() else None
    if not room:
        raise bad_request("chat not found")
    if room.refusal:
        raise room.refusal.with_traceback(None)
    return room


def _thread(room, params):
    thread_id = params.get("message_thread_id", 0)
    if thread_id and (thread_id not in room.topics or (thread_id == 1 and not room.private)):
        raise bad_request("message thread not found")
    return thread_id


def _message(room, message_id, verb):
    message = room.messages.get(message_id)
    if not message or message.deleted:
        raise bad_request(f"message to {verb} not found")
    return message


def _content(params, field="text", may_be_empty=False):
    require("parse_mode" not in params, "this fake takes entities, and no parse_mode")
    key = "entities" if field == "text" else "caption_entities"
    text, entities = params.get(field, ""), params.get(key, [])
    rules.check_text(text, entities, caption=field == "caption", may_be_empty=may_be_empty)
    return {field: text if entities else text.strip(), key: entities}


def _keyboard(params):
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    rules.check_keyboard(rows)
    return {"reply_markup": {"inline_keyboard": rows}} if any(rows) else {}


def _send(bot, params, fields, file=None):
    room, reply = _room(bot, params), params.get("reply_parameters", {})
    replied = room.messages.get(reply.get("message_id"))
    if reply and not reply.get("allow_sending_without_reply"):
        _message(room, reply["message_id"], "be replied")
    return room.add(
        bot.me,
        fields | _keyboard(params),
        thread_id=_thread(room, params),
        reply_to=replied,
        from_bot=True,
        file=file,
        silent=params.get("disable_notification", False),
    ).raw


def _edit(bot, params, fields):
    message = _message(_room(bot, params), params["message_id"], "edit")
    require(message.from_bot, "message can't be edited")
    require("text" not in fields or not message.file, "there is no text in the message to edit")
    kept = {name: value for name, value in message.raw.items() if name != "reply_markup"}
    raw = kept | fields | _keyboard(params)
    if raw == message.raw:
        raise bad_request(NOT_MODIFIED)
    message.edits.append(message.text)
    message.raw = raw
    return raw


def _send_file(kind, bot, params):
    upload = params[kind]
    if not isinstance(upload, File):
        require(upload in bot.files, "wrong file identifier/HTTP URL specified")
        upload = bot.files[upload][0]
    rules.check_upload(kind, upload.data)
    file = File(upload.name, upload.data, kind)
    return _send(bot, params, _content(params, "caption") | bot.store(file), file)


def _set(name, bot, params):
    bot.settings[name] = params
    return True


for _kind in ("photo", "document", "voice", "audio", "video", "animation"):
    METHODS[f"send{_kind.title()}"] = partial(_send_file, _kind)
for _name in ("setMyName", "setMyDescription", "setMyShortDescription", "setChatMenuButton"):
    METHODS[_name] = partial(_set, _name)


@method
def get_me(bot, params):
    return bot.me


@method
def get_chat(bot, params):
    return _room(bot, params).raw


@method
def leave_chat(bot, params):
    _room(bot, params).refusal = Refusal(403, "Forbidden: bot is not a member of the chat")
    return True


@method
def send_message(bot, params):
    return _send(bot, params, _content(params))


@method
def edit_message_text(bot, params):
    return _edit(bot, params, _content(params))


@method
def edit_message_caption(bot, params):
    return _edit(bot, params, _content(params, "caption"))


@method
def edit_message_reply_markup(bot, params):
    return _edit(bot, params, {})


@method
def delete_message(bot, params):
    _message(_room(bot, params), params["message_id"], "delete").deleted = True
    return True


@method
def send_message_draft(bot, params):
    room = _room(bot, params)
    require(room.private, "TEXTDRAFT_PEER_INVALID")
    require(params["draft_id"], "RANDOM_ID_INVALID")
    content = _content(params, may_be_empty=True)
    room.drafts.append(
        Draft(time.monotonic(), params["draft_id"], _thread(room, params), **content)
    )
    return True


@method
def send_chat_action(bot, params):
    room = _room(bot, params)
    require(params["action"] in rules.ACTIONS, "wrong parameter action in request")
    room.actions.append(params["action"])
    return True


@method
def set_message_reaction(bot, params):
    room, reactions = _room(bot, params), params.get("reaction", [])
    rules.check_reactions(reactions)
    message = _message(room, params["message_id"], "react")
    room.reactions.pop(message.id, None)
    room.reactions.update((message.id, reaction["emoji"]) for reaction in reactions)
    return True


@method
def answer_callback_query(bot, params):
    require(len(params.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
    press = bot.presses.get(params["callback_query_id"])
    if not press or press.answer:
        raise bad_request("query is too old and response timeout expired or query ID is invalid")
    press.answer = params
    return True


@method
def create_forum_topic(bot, params):
    room = _room(bot, params)
    require(1 <= len(params["name"]) <= 128, "TOPIC_TITLE_INVALID")
    if not (bot.me.get("has_topics_enabled") if room.private else room.raw.get("is_forum")):
        raise bad_request("the chat is not a forum")
    thread_id = max(room.topics, default=1) + 1
    room.topics[thread_id] = params["name"]
    return {"message_thread_id": thread_id, "name": params["name"], "icon_color": 0}


@method
def edit_forum_topic(bot, params):
    room = _room(bot, params)
    require(1 <= len(params["name"]) <= 128, "TOPIC_TITLE_INVALID")
    room.topics[_thread(room, params)] = params["name"]
    return True


def _scope(params):
    return ":".join(map(str, params.get("scope", {"type": "default"}).values()))


@method
def set_my_commands(bot, params):
    rules.check_commands(params["commands"])
    bot.menus[_scope(params)] = {c["command"]: c["description"] for c in params["commands"]}
    return True


@method
def get_my_commands(bot, params):
    menu = bot.menus.get(_scope(params), {})
    return [{"command": name, "description": text} for name, text in menu.items()]


@method
def delete_my_commands(bot, params):
    bot.menus.pop(_scope(params), None)
    return True


@method
def get_file(bot, params):
    if params["file_id"] not in bot.files:
        raise bad_request("invalid file_id")
    media = bot.files[params["file_id"]][1]
    if media["file_size"] > MAX_DOWNLOAD and "file_path" not in media:
        raise bad_request("file is too big")
    described = {name: media[name] for name in ("file_id", "file_unique_id", "file_size")}
    return described | {"file_path": media.get("file_path", f"files/{media['file_id']}")}


@method
def set_webhook(bot, params):
    if not (url := params["url"]):
        return delete_webhook(bot, params)
    # A self-hosted server takes plain HTTP too.
    secure = url.startswith("https://") or delivery.is_loopback(url)
    require(secure, "bad webhook: An HTTPS URL must be provided for webhook")
    secret = params.get("secret_token", "-")
    require(re.fullmatch("[A-Za-z0-9_-]{1,256}", secret), "secret token is invalid")
    delete_webhook(bot, params)
    bot.webhook = params
    bot.allowed_updates = params.get("allowed_updates", bot.allowed_updates)
    delivery.end_poll(bot, "Conflict: terminated by setWebhook request")
    bot.telegram.start_posting(bot)
    return True


@method
def delete_webhook(bot, params):
    bot.webhook = {}
    if params.get("drop_pending_updates"):
        bot.pending = []
    return True


@method
def get_webhook_info(bot, params):
    url, waiting = bot.webhook.get("url", ""), len(bot.pending)
    info = {"url": url, "has_custom_certificate": False, "pending_update_count": waiting}
    return info | bot.webhook_error


def _managed(bot, params):
    if params["user_id"] not in bot.managed:
        raise bad_request("the bot is not managed by this one")
    return bot.managed[params["user_id"]]


@method
def get_managed_bot_token(bot, params):
    return _managed(bot, params).token


@method
def replace_managed_bot_token(bot, params):
    return _managed(bot, params).reissue()


@method
def set_managed_bot_access_settings(bot, params):
    require(len(params.get("added_user_ids", [])) <= 10, "too many users")
    return _set("setManagedBotAccessSettings", _managed(bot, params), params)
