//! The type that the script spawns, places and rearranges, and whose relevancy the model follows.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use netrole::Timer;
use netrole::prelude::*;

use super::Emblem;

/// The group that sees a unit's `plan`.
pub const TEAM: u8 = 1;
/// The group that sees a unit's `vault`. No guest ever joins it.
pub const INSIDERS: u8 = 99;

/// A unit's own. Like every radius here, it is no distance between two units, or rounding would decide.
pub const CULL_DISTANCE: f32 = 30.2;

/// The bytes in a packet of a congested link, which are the fewest.
pub const CONGESTED_PACKET: usize = 200;

/// The least that a client's link has allowed so far, in bytes.
pub struct SmallestPacket(pub usize);

/// The serial numbers of the calls that a client has run.
#[derive(Default)]
pub struct Heard {
    pub reliable: Vec<u32>,
    pub unreliable: Vec<u32>,
}

/// A client's call as the server ran it, with the unit's `aim` on each side.
#[derive(Debug)]
pub struct Order {
    pub unit: Id<Unit>,
    pub aim_at_call: (u32, u32),
    pub aim_at_run: (u32, u32),
}

#[derive(Default)]
pub struct Orders(pub Vec<Order>);

/// The serial numbers of the alarms that have rung, with their ticks.
#[derive(Default)]
pub struct Rung(pub Vec<(u32, u64)>);

/// Each pending timer holds a token, so that one which outlives its actor can be counted.
#[derive(Default)]
pub struct TimerTokens {
    token: Arc<()>,
    copies: u64,
}

impl TimerTokens {
    pub fn pending(&self) -> usize {
        Arc::strong_count(&self.token) - 1
    }
}

/// The payload of a panic that the script asked for.
pub struct Planted;

/// How another crate's type is sent.
#[derive(Wire)]
pub struct Address(u32);

impl From<&Ipv4Addr> for Address {
    fn from(address: &Ipv4Addr) -> Self {
        Self(address.to_bits())
    }
}

impl From<Address> for Ipv4Addr {
    fn from(address: Address) -> Self {
        Self::from_bits(address.0)
    }
}

/// A value that both ends write, and that is sometimes larger than a packet.
#[derive(Wire, Debug, Default, PartialEq)]
pub struct Sketch {
    /// The serial number of the server's last write. An owner leaves it as it is.
    pub edition: u32,
    strokes: Vec<u8>,
}

impl Sketch {
    fn new(edition: u32) -> Self {
        let len = if edition.is_multiple_of(3) { 1300 } else { 2 };
        Self { edition, strokes: noise(edition, len) }
    }
}

/// Bytes that do not compress.
pub fn noise(serial: u32, len: u16) -> Vec<u8> {
    (0..len)
        .map(|index| ((u32::from(index) * serial).wrapping_mul(0x9e37_79b9) >> 24) as u8)
        .collect()
}

#[derive(Actor, Default)]
#[actor(cull_distance = 30.2)]
pub struct Unit {
    /// The serial number of the last change. `check` follows from it, to show half an update.
    #[replicate]
    pub stamp: u32,
    #[replicate(since = 2)]
    pub rank: u32,
    #[replicate(location, interpolate, quantize(step = 1))]
    pub position: [f32; 2],
    #[replicate(rotation, interpolate)]
    pub angle: f32,
    #[replicate(if = "net.subscribed", reset)]
    pub loot: u32,
    #[replicate(if = "net.owner", reset)]
    pub secret: u32,
    #[replicate(since = 3, if = "net.owner", reset)]
    pub pension: u32,
    #[replicate(if = "net.in_group(TEAM)", reset)]
    pub plan: u32,
    #[replicate(if = "net.in_group(INSIDERS) || net.replay")]
    pub vault: Vec<u8>,
    /// Sometimes larger than a packet.
    #[replicate]
    pub list: Vec<u8>,
    #[replicate]
    pub list_len: u16,
    /// The most that `list_len` has been.
    #[replicate]
    pub longest_list: u16,
    #[replicate(if = "net.initial")]
    pub is_temporary: bool,
    /// The step that spawned or placed it, or zero if it is as the level's file has it.
    #[replicate(if = "net.initial")]
    pub birth: u32,
    /// Nothing is promised of its value, but a hidden change must not have it sent.
    #[replicate(if = "net.dirty")]
    pub mood: u32,
    /// How often the server has written it, and the serial number of the owner's last write.
    #[replicate(from = owner, validate = is_even)]
    pub aim: (u32, u32),
    #[replicate(from = owner)]
    pub sketch: Sketch,
    #[replicate(from = owner, if = "net.owner || net.in_group(TEAM)")]
    pub draft: Sketch,
    #[replicate(notify = on_target)]
    pub target: Option<Id<Unit>>,
    #[replicate(serde)]
    pub tags: HashMap<u8, Option<Option<u8>>>,
    /// Sometimes larger than a packet too.
    #[replicate(with = Address)]
    pub route: Vec<Ipv4Addr>,
    #[replicate]
    pub emblem: Emblem,
    /// Sometimes larger than a packet as well.
    #[replicate]
    pub banners: Vec<Emblem>,
    /// Only the server writes it, so an owner's repeating a fallback must leave it alone.
    #[replicate(from = owner)]
    pub badge: Emblem,
    #[replicate]
    pub check: u32,
    /// The rest is not replicated. This is a call for `begin_play` to make.
    pub announcement: Option<u32>,
    #[persist]
    pub is_placed: bool,
    #[persist]
    pub server_aims: u32,
    /// By their serial numbers.
    #[persist]
    pub alarms: BTreeMap<u32, Timer>,
    /// Tells this copy from earlier ones with the same id.
    pub copy: u64,
    /// The target as last notified, and which copy of it was here then.
    pub noticed: Option<(Id<Unit>, Option<u64>)>,
}

fn checksum(stamp: u32) -> u32 {
    stamp.wrapping_mul(0x9e37_79b9)
}

#[methods]
impl Unit {
    /// As the level's file has it.
    pub fn loaded(key: u8) -> Self {
        let position = [f32::from(key) * 10.0 - 120.0, 5.0];
        Self { position, list: vec![key; 3], list_len: 3, is_placed: true, ..Self::default() }
    }

    /// All that a save must bring back, but for the alarms.
    pub fn saved(&self) -> impl PartialEq {
        let numbers = [self.stamp, self.rank, self.loot, self.secret, self.pension, self.plan];
        let more = [self.birth, self.mood, self.check, self.server_aims, self.aim.0, self.aim.1];
        let small = (self.position, self.angle, self.list_len, self.longest_list, self.target);
        let flags = (self.is_temporary, self.is_placed, self.emblem, self.badge);
        let large = (&self.vault, &self.list, &self.tags, &self.route, &self.banners);
        (numbers, more, small, flags, large, [&self.sketch, &self.draft])
    }

    /// Writes what versions differ in. `count` more banners are raised.
    pub fn decorate(&mut self, serial: u32, count: u16) {
        (self.rank, self.pension) = (serial, serial);
        (self.emblem, self.badge) = (Emblem::new(serial), Emblem::new(serial + 1));
        self.banners.drain(..self.banners.len() / 2);
        self.banners.extend((0..count.into()).map(|index| Emblem::new(serial << 16 | index)));
    }

    pub fn set_stamp(&mut self, stamp: u32) {
        (self.stamp, self.check) = (stamp, checksum(stamp));
    }

    pub fn set_list(&mut self, serial: u32, len: u16) {
        self.longest_list = self.longest_list.max(len);
        let len = len.max(self.has_had_long_list().into());
        (self.list, self.list_len) = (noise(serial, len), len);
    }

    /// From then on it is never empty, which would look like a list that has yet to come.
    fn has_had_long_list(&self) -> bool {
        self.longest_list > 1000
    }

    /// Once a list has been too large for a packet, it travels apart from its length. A change to a
    /// list can take more than a byte for each element.
    fn may_send_list_apart(&self, packet_bytes: usize) -> bool {
        2 * usize::from(self.longest_list) > packet_bytes
    }

    pub fn is_whole(&self) -> bool {
        self.check == checksum(self.stamp)
    }

    pub fn overrule_aim(&mut self) {
        self.server_aims += 1;
        self.aim = (self.server_aims, 0);
    }

    /// The server's write.
    pub fn redraw(&mut self, serial: u32) {
        (self.sketch, self.draft) = (Sketch::new(serial), Sketch::new(serial + 1));
    }

    /// An owner's write.
    pub fn retouch(&mut self, serial: u32) {
        for sketch in [&mut self.sketch, &mut self.draft] {
            sketch.strokes.pop();
            sketch.strokes.push(serial as u8);
        }
    }

    fn is_even(&self, _cx: &Cx<Self>, aim: &(u32, u32)) -> bool {
        aim.1.is_multiple_of(2)
    }

    fn on_target(&mut self, cx: &mut Cx<Self>, _old: Option<Id<Self>>) {
        let copy_of =
            |id| if id == cx.id() { Some(self.copy) } else { cx.get(id).map(|it| it.copy) };
        self.noticed = self.target.map(|id| (id, copy_of(id)));
    }

    #[simulated]
    #[on(begin_play)]
    fn begin(&mut self, cx: &mut Cx<Self>) {
        // A replay may be of any client.
        let packet = cx.resource().map_or(CONGESTED_PACKET, |SmallestPacket(bytes)| *bytes);
        let has_list = match self.may_send_list_apart(packet) {
            true => !(self.has_had_long_list() && self.list.is_empty()),
            false => self.list.len() == usize::from(self.list_len),
        };
        assert!(has_list, "`begin_play` lacks a field");
        assert!(self.birth != 0 || self.is_placed, "`begin_play` lacks an initial field");
        self.start(cx);
        if let Some(serial) = self.announcement.take() {
            self.shout(cx, serial, self.stamp);
        }
    }

    #[simulated]
    #[on(restore)]
    fn start(&mut self, cx: &mut Cx<Self>) {
        assert_eq!(self.copy, 0, "a unit started twice");
        let tokens = cx.resource_mut::<TimerTokens>().unwrap();
        tokens.copies += 1;
        self.copy = tokens.copies;
        self.repeat(cx);
    }

    #[on(timer)]
    pub fn ring(&mut self, cx: &mut Authority<Self>, serial: u32) {
        self.alarms.remove(&serial);
        let tick = cx.tick();
        cx.resource_mut::<Rung>().unwrap().0.push((serial, tick));
    }

    /// Nobody calls it. It gives the others different numbers in different versions.
    #[rpc(server, reliable, since = 2)]
    fn salute(&mut self, _cx: &mut Authority<Self>) {
        panic!("a call was taken for another");
    }

    #[simulated]
    fn repeat(&mut self, cx: &mut Cx<Self>) {
        let token = Arc::clone(&cx.resource::<TimerTokens>().unwrap().token);
        let copy = self.copy;
        cx.after(Duration::from_millis(1700), move |unit, cx| {
            assert_eq!(unit.copy, copy, "a timer of an earlier copy ran");
            drop(token);
            unit.repeat(cx);
        });
    }

    #[rpc(multicast, reliable)]
    pub fn shout(&mut self, cx: &mut Cx<Self>, serial: u32, stamp: u32) {
        assert!(self.stamp >= stamp, "call {serial} sees {:?} as it was before the call", cx.id());
        if let Some(heard) = cx.resource_mut::<Heard>() {
            heard.reliable.push(serial);
        }
    }

    #[rpc(client, reliable)]
    pub fn ask(&mut self, cx: &mut Cx<Self>, serial: u32, stamp: u32) -> u32 {
        self.shout(cx, serial, stamp);
        serial
    }

    #[rpc(multicast, unreliable)]
    pub fn wave(&mut self, cx: &mut Cx<Self>, serial: u32) {
        if let Some(heard) = cx.resource_mut::<Heard>() {
            assert!(!heard.unreliable.contains(&serial), "an unreliable call ran twice");
            heard.unreliable.push(serial);
        }
    }

    #[rpc(server, reliable)]
    pub fn order(&mut self, cx: &mut Authority<Self>, caller: ClientId, aim: (u32, u32)) {
        assert_eq!(cx.owner(), Some(caller), "a call ran for a client that is not the owner");
        let order = Order { unit: cx.id(), aim_at_call: aim, aim_at_run: self.aim };
        cx.resource_mut::<Orders>().unwrap().0.push(order);
    }

    #[rpc(server, unreliable)]
    pub fn hint(&mut self, cx: &mut Authority<Self>, caller: ClientId, aim: (u32, u32)) {
        self.order(cx, caller, aim);
    }

    #[rpc(server, reliable)]
    pub fn crash(&mut self, _cx: &mut Authority<Self>) {
        std::panic::resume_unwind(Box::new(Planted));
    }
}

/// The insider's, and carried by one unit after another.
#[derive(Actor, Default)]
#[actor(owner_only)]
pub struct Backpack {
    #[replicate]
    pub gold: u32,
}
