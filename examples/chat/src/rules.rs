//! What a chat is: users, rooms and what they say. The same code runs on the server and on clients.

use std::collections::VecDeque;

use netrole::prelude::*;

pub const MAX_TEXT_BYTES: usize = 1000;
pub const MAX_NAME_BYTES: usize = 24;
const HISTORY_LINES: usize = 100;
const MAX_ROOMS: usize = 100;
/// A user may do this much at once, and then twice a second.
const BURST: f32 = 20.0;
const ACTIONS_PER_SECOND: f32 = 2.0;

pub fn schema() -> Schema {
    Schema::new("chat").with::<User>().with::<Room>()
}

/// One line of a conversation. Clients get each as an event.
#[derive(Wire, Clone, Debug, PartialEq)]
pub enum Line {
    Said { by: String, text: String },
    Whispered { by: String, to: String, text: String },
    Notice(String),
}

/// Names are ASCII, so that nobody can pass for another with letters that look the same.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let is_valid = (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed);
    is_valid.then_some(()).ok_or(format!("a name is 1 to {MAX_NAME_BYTES} letters, digits, - or _"))
}

pub fn find_user<'a>(
    mut users: impl Iterator<Item = (Id<User>, &'a User)>,
    name: &str,
) -> Option<Id<User>> {
    users.find_map(|(id, user)| user.name.eq_ignore_ascii_case(name).then_some(id))
}

/// A room is in a group of its own, so only the users in it get it and what is said there.
#[derive(Actor, Default)]
pub struct Room {
    #[replicate]
    pub name: String,
    group: u64,
    history: VecDeque<Line>,
}

#[methods]
impl Room {
    #[rpc(multicast, reliable)]
    pub fn post(&mut self, cx: &mut Cx<Self>, line: Line) {
        if cx.role() == Role::Authority && matches!(line, Line::Said { .. }) {
            self.history.push_back(line.clone());
            self.history.drain(..self.history.len().saturating_sub(HISTORY_LINES));
        }
        cx.emit(line);
    }
}

#[derive(Actor, Default)]
pub struct User {
    #[replicate]
    pub name: String,
    #[replicate]
    pub room_name: String,
    #[replicate(from = owner)]
    pub is_typing: bool,
    room: Option<Id<Room>>,
    recent_actions: f32,
}

#[methods]
impl User {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    #[rpc(server, reliable)]
    pub fn say(
        &mut self,
        cx: &mut Authority<Self>,
        #[wire(max_len = MAX_TEXT_BYTES)] text: String,
    ) {
        if self.may_act(cx) {
            self.post(cx, Line::Said { by: self.name.clone(), text });
        }
    }

    #[rpc(server, reliable)]
    pub fn whisper(
        &mut self,
        cx: &mut Authority<Self>,
        #[wire(max_len = MAX_NAME_BYTES)] to: String,
        #[wire(max_len = MAX_TEXT_BYTES)] text: String,
    ) {
        if !self.may_act(cx) {
            return;
        }
        let Some(listener) = find_user(cx.iter(), &to) else {
            return self.notice(cx, format!("nobody else is called {to}"));
        };
        let line = Line::Whispered { by: self.name.clone(), to, text };
        self.hear(cx, vec![line.clone()]);
        cx.defer(listener, |listener, cx| listener.hear(cx, vec![line]));
    }

    #[rpc(server, reliable)]
    pub fn enter(
        &mut self,
        cx: &mut Authority<Self>,
        #[wire(max_len = MAX_NAME_BYTES)] room_name: String,
    ) {
        if self.may_act(cx)
            && let Err(problem) = self.move_to(cx, room_name.to_ascii_lowercase())
        {
            self.notice(cx, problem.to_string());
        }
    }

    /// Runs on this user's client alone.
    #[rpc(client, reliable)]
    fn hear(&mut self, cx: &mut Cx<Self>, lines: Vec<Line>) {
        lines.into_iter().for_each(|line| cx.emit(line));
    }

    #[on(tick)]
    fn cool_down(&mut self, cx: &mut Authority<Self>) {
        self.recent_actions = (self.recent_actions - ACTIONS_PER_SECOND * cx.dt()).max(0.0);
    }

    fn may_act(&mut self, cx: &mut Authority<Self>) -> bool {
        let may_act = self.recent_actions < BURST;
        match may_act {
            true => self.recent_actions += 1.0,
            false => self.notice(cx, "too fast: that was not sent".to_owned()),
        }
        may_act
    }

    fn notice(&mut self, cx: &mut Authority<Self>, text: String) {
        self.hear(cx, vec![Line::Notice(text)]);
    }

    pub fn post(&self, cx: &mut Authority<Self>, line: Line) {
        // A user's room outlives the user's stay in it.
        let _ = self.room.map(|room| cx.with(room, |room, cx| room.post(cx, line)));
    }

    fn move_to(&mut self, cx: &mut Authority<Self>, name: String) -> anyhow::Result<()> {
        check_name(&name).map_err(anyhow::Error::msg)?;
        anyhow::ensure!(name != self.room_name, "you are in {name} already");
        let (Some(client), room) = (cx.owner(), self.find_or_open(cx, &name)?) else {
            return Ok(());
        };
        if let Some(old) = self.room.and_then(|old| cx.get(old)).map(|old| old.group) {
            cx.leave_group(client, old)?;
            self.post(cx, Line::Notice(format!("{} went to {name}", self.name)));
        }
        let (group, history) = cx.with(room, |room, _| (room.group, room.history.clone()))?;
        cx.join_group(client, group)?;
        // Reliable calls keep their order across actors, so no line is missed or shown twice.
        self.hear(cx, history.into());
        (self.room, self.room_name) = (Some(room), name);
        self.post(cx, Line::Notice(format!("{} joined {}", self.name, self.room_name)));
        Ok(())
    }

    fn find_or_open(&self, cx: &mut Authority<Self>, name: &str) -> anyhow::Result<Id<Room>> {
        if let Some((id, _)) = cx.iter::<Room>().find(|(_, room)| room.name == name) {
            return Ok(id);
        }
        if cx.iter::<Room>().count() >= MAX_ROOMS {
            let is_empty = |id: &Id<Room>| {
                self.room != Some(*id) && cx.iter::<Self>().all(|(_, user)| user.room != Some(*id))
            };
            let oldest = cx.iter::<Room>().map(|(id, _)| id).filter(is_empty).min();
            cx.destroy(oldest.ok_or(anyhow::anyhow!("there are too many rooms"))?)?;
        }
        let group = cx.iter::<Room>().map(|(_, room)| room.group + 1).max().unwrap_or(0);
        let room = cx.spawn(Room { name: name.to_owned(), group, ..Room::default() });
        cx.add_to_group(room, group)?;
        Ok(room)
    }
}
