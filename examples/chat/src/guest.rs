//! A user's side: commands in, lines out.

use netrole::prelude::*;

use crate::rules::{Line, MAX_TEXT_BYTES, User, check_name};

pub const HELP: &str = "commands: /who, /join ROOM, /msg NAME TEXT, /quit";

/// The first word, and the rest.
pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub fn roster<'a>(users: impl Iterator<Item = (Id<User>, &'a User)>) -> String {
    let mut users: Vec<_> =
        users.map(|(_, user)| format!("{} ({})", user.name, user.room_name)).collect();
    users.sort();
    format!("{} online: {}", users.len(), users.join(", "))
}

pub fn me(client: &Client) -> Option<Id<User>> {
    client.iter::<User>().map(|(id, _)| id).find(|id| client.role_of(*id) == Role::AutonomousProxy)
}

/// Acts on a line that was typed, and returns what to tell the user, if anything.
pub fn obey(client: &mut Client, me: Id<User>, input: &str) -> Option<String> {
    if input.len() > MAX_TEXT_BYTES {
        return Some(format!("not sent, because it is over {MAX_TEXT_BYTES} bytes: {input}"));
    }
    let outcome = match first_word(input.trim()) {
        ("", _) => return None,
        ("/who", _) => return Some(roster(client.iter())),
        ("/join", room) => {
            check_name(room).map(|()| client.with(me, |me, cx| me.enter(cx, room.to_owned())))
        }
        ("/msg", rest) => match first_word(rest) {
            (_, "") => Err(HELP.to_owned()),
            (to, text) => check_name(to)
                .map(|()| client.with(me, |me, cx| me.whisper(cx, to.to_owned(), text.to_owned()))),
        },
        (word, _) if word.starts_with('/') => Err(HELP.to_owned()),
        _ => Ok(client.with(me, |me, cx| me.say(cx, input.to_owned()))),
    };
    outcome.and_then(|called| called.map_err(|error| error.to_string())).err()
}

/// The room, who is in it, and who is typing.
pub fn status(client: &Client) -> String {
    let Some(me) = me(client).and_then(|me| client.get(me)) else { return "connecting".to_owned() };
    let here =
        client.iter::<User>().map(|(_, user)| user).filter(|user| user.room_name == me.room_name);
    let label = |user: &User| {
        format!(
            "{}{}",
            user.name,
            if user.is_typing && user.name != me.name { " (typing)" } else { "" }
        )
    };
    let mut names: Vec<_> = here.map(label).collect();
    names.sort();
    format!("#{} | {} | {} online", me.room_name, names.join(", "), client.iter::<User>().count())
}

pub fn render(line: &Line) -> String {
    match line {
        Line::Said { by, text } => format!("<{by}> {text}"),
        Line::Whispered { by, to, text } => format!("[{by} to {to}] {text}"),
        Line::Notice(text) => format!("* {text}"),
    }
}
