//! A line of the scoreboard, which outlasts its soldiers and carries chat.

use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;

use super::{Effect, Soldier};
use crate::game::check::{Checked, Viewer, is_near, shown};
use crate::game::map;
use crate::game::random::Random;

const RESPAWN_DELAY: Duration = Duration::from_secs(3);

#[derive(Actor, Default)]
#[actor(always_relevant, update_rate = 2)]
pub struct Player {
    #[replicate(max_len = 16)]
    name: String,
    #[replicate]
    pub team: u8,
    #[replicate]
    score: u32,
    #[replicate]
    kills: u16,
    #[replicate]
    pub deaths: u16,
    #[replicate(if = "net.owner")]
    credits: u32,
    /// What the player has pointed out on the team's map.
    #[replicate(if = "net.in_group(self.team)", quantize(step = 0.5))]
    marker: Vec2,
    /// The player's lines of chat that this machine has got, which shows that none was lost.
    lines_heard: u32,
    /// On the owner, the lines that it has sent.
    pub lines_said: u32,
    random: Random,
}

impl Player {
    pub fn new(seat: u64) -> Self {
        let mut random = Random::new(1000 + seat);
        let length = 4 + random.below(10);
        Self { name: random.letters(length), team: (seat % 2) as u8, random, ..Self::default() }
    }
}

#[methods]
impl Player {
    /// Starts a new soldier in any town, so the client's surroundings often change all at once.
    pub fn deploy(&mut self, cx: &mut Authority<Self>) {
        let position = map::pick_in_town(&mut self.random);
        let player = cx.id();
        let soldier = cx.spawn(Soldier::new(position, self.team, player));
        let client = cx.owner().expect("no client leaves");
        cx.set_owner(soldier, player).expect("both are there");
        cx.set_viewer(client, soldier).expect("both are there");
    }

    pub fn count_hit(&mut self, cx: &mut Authority<Self>, is_kill: bool) {
        self.score += 10;
        self.confirm_hit(cx);
        if is_kill {
            self.kills += 1;
            self.credits += 100;
            self.award(cx, 100);
        }
    }

    pub fn count_death(&mut self, cx: &mut Authority<Self>, killer: Id<Player>) {
        self.deaths += 1;
        self.announce_death(cx, killer);
        cx.after(RESPAWN_DELAY, Self::deploy);
    }

    #[rpc(server, reliable)]
    pub fn say(&mut self, cx: &mut Authority<Self>, #[wire(max_len = 120)] line: String) {
        self.hear(cx, line);
    }

    #[rpc(server, unreliable)]
    pub fn mark(&mut self, _cx: &mut Authority<Self>, #[wire(quantize(step = 0.5))] spot: Vec2) {
        self.marker = spot;
    }

    #[rpc(multicast, reliable)]
    fn hear(&mut self, cx: &mut Cx<Self>, #[wire(max_len = 120)] _line: String) {
        self.lines_heard += 1;
        cx.emit(Effect);
    }

    #[rpc(multicast, reliable)]
    fn announce_death(&mut self, cx: &mut Cx<Self>, _killer: Id<Player>) {
        cx.emit(Effect);
    }

    #[rpc(client, reliable)]
    fn award(&mut self, cx: &mut Cx<Self>, _credits: u32) {
        cx.emit(Effect);
    }

    #[rpc(client, unreliable)]
    fn confirm_hit(&mut self, cx: &mut Cx<Self>) {
        cx.emit(Effect);
    }
}

impl Checked for Player {
    fn is_copy_of(&self, truth: &Self, viewer: Viewer) -> bool {
        let marker = shown(viewer.team == truth.team, &truth.marker);
        (&self.name, self.team) == (&truth.name, truth.team)
            && (self.score, self.kills, self.deaths) == (truth.score, truth.kills, truth.deaths)
            && self.credits == shown(viewer.is_owner, &truth.credits)
            && is_near(self.marker.extend(0.0), marker.extend(0.0), 0.5)
            && self.lines_heard == truth.lines_heard
            && self.lines_said == shown(viewer.is_owner, &truth.lines_heard)
    }
}
