//! Each client's own actor, with what the units lack: moves, views, states, replies and files.

use std::io::Cursor;

use netrole::prelude::*;
use netrole::sim::Sim;
use netrole::{Download, Reply, ReplyError, Transfer, TransferError};

use super::Tally;
use crate::dice::Dice;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
enum Gait {
    #[default]
    Walking,
    Running,
}

#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Pawn {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.01))]
    position: [f32; 2],
    #[replicate(state, predict)]
    gait: Gait,
    #[replicate]
    partner: Option<Id<Pawn>>,
    last_call: u32,
    last_move: u32,
    waves: Vec<u32>,
}

#[derive(Actor, Default)]
#[actor(temporary, lifespan = 0.5)]
pub struct Spark;

/// A level actor.
#[derive(Actor, Default)]
pub struct Lamp {
    #[replicate]
    pub last_call: u32,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, cx: &mut Cx<Self>, serial: u32, way: [i8; 2]) {
        if let Some(cx) = cx.authority() {
            assert!(
                std::mem::replace(&mut self.last_move, serial) < serial,
                "a move ran twice or out of order"
            );
            assert!(cx.iter_rewound::<Pawn>().count() < 64);
        }
        let speed = if self.gait == Gait::Running { 0.2 } else { 0.1 };
        self.position = [0, 1].map(|axis| self.position[axis] + f32::from(way[axis]) * speed);
        if way == [1, 1] {
            self.gait = if self.gait == Gait::Running { Gait::Walking } else { Gait::Running };
            cx.spawn(Spark);
        }
    }

    #[rpc(server, reliable)]
    fn count(&mut self, cx: &mut Authority<Self>, serial: u32, _padding: Vec<u8>) -> u32 {
        assert_eq!(
            std::mem::replace(&mut self.last_call, serial) + 1,
            serial,
            "a reliable call was lost or repeated"
        );
        self.wave(cx, serial);
        for lamp in cx.iter::<Lamp>().map(|(id, _)| id).collect::<Vec<_>>() {
            cx.defer(lamp, move |lamp, _| lamp.last_call = serial);
        }
        serial
    }

    #[rpc(multicast, unreliable)]
    fn wave(&mut self, _cx: &mut Cx<Self>, serial: u32) {
        assert!(!self.waves.contains(&serial), "an unreliable call ran twice");
        self.waves.push(serial);
    }
}

pub struct Player {
    client: ClientId,
    pawn: Id<Pawn>,
    calls: u32,
    moves: u32,
    replies: Vec<(u32, Reply<u32>)>,
    /// Each with its content, and whether it was cancelled.
    files: Vec<(Transfer, Vec<u8>, bool)>,
    downloads: Vec<(Download, Vec<u8>)>,
}

impl Player {
    pub fn new(server: &mut Server, client: ClientId) -> Self {
        let partner = server.iter::<Pawn>().map(|(id, _)| id).last();
        let pawn = server.spawn(Pawn { partner, ..Pawn::default() });
        server.set_owner(pawn, client).unwrap();
        Self {
            client,
            pawn,
            calls: 0,
            moves: 0,
            replies: Vec::new(),
            files: Vec::new(),
            downloads: Vec::new(),
        }
    }

    pub fn act(&mut self, sim: &mut Sim, dice: &mut Dice, tally: &mut Tally) {
        match dice.below(300) {
            0 => {
                let (size, name) =
                    (dice.pick([0, 100, 40_000]).unwrap(), self.files.len().to_string());
                let bytes = dice.bytes(size);
                let transfer = sim.server_mut().send_file(
                    self.client,
                    &name,
                    size as u64,
                    Cursor::new(bytes.clone()),
                );
                self.files.push((transfer.unwrap(), bytes, false));
                tally.files += 1;
            }
            1 => self.files.last_mut().into_iter().for_each(|(transfer, _, is_cancelled)| {
                transfer.cancel();
                *is_cancelled = true;
            }),
            2..5 => sim.server_mut().get_mut(self.pawn).unwrap().position[0] += 3.0,
            _ => {}
        }
        let client = sim.client_mut(self.client);
        if !client.is_connected() || client.role_of(self.pawn) != Role::AutonomousProxy {
            return;
        }
        let play = |pawn: &mut Pawn, cx: &mut Cx<Pawn>| {
            self.moves += 1;
            tally.moves += 1;
            pawn.walk(cx, self.moves, [(); 2].map(|()| dice.below(7) as i8 - 3));
            if dice.one_in(10) {
                self.calls += 1;
                tally.calls += 1;
                let padding = vec![0; dice.pick([0, 0, 0, 2000]).unwrap()];
                self.replies.push((self.calls, pawn.count(cx, self.calls, padding)));
            }
        };
        client.with(self.pawn, play).unwrap();
        self.take_downloads(client);
    }

    fn take_downloads(&mut self, client: &mut Client) {
        self.downloads.extend(client.drain_downloads().map(|download| (download, Vec::new())));
        for (download, bytes) in &mut self.downloads {
            bytes.extend(std::iter::from_fn(|| download.next_chunk()).flatten());
        }
    }

    /// Once the simulation has settled.
    pub fn check(&mut self, sim: &mut Sim) {
        self.take_downloads(sim.client_mut(self.client));
        let (server, client) = (sim.server(), sim.client(self.client));
        assert_eq!(
            server.get(self.pawn).unwrap().last_call,
            self.calls,
            "calls of {} are missing",
            self.client
        );
        for (serial, mut reply) in self.replies.drain(..) {
            let result = reply.poll();
            assert!(
                result == Some(Ok(serial)) || result == Some(Err(ReplyError::TimedOut)),
                "call {serial} gave {result:?}"
            );
        }
        assert_eq!(client.iter::<Pawn>().count(), server.iter::<Pawn>().count());
        for (id, truth) in server.iter::<Pawn>() {
            let (copy, view) = (client.get(id).unwrap(), client.view(id).unwrap());
            let is_near = |shown: [f32; 2]| {
                (0..2).all(|axis| (shown[axis] - truth.position[axis]).abs() < 0.006)
            };
            assert!(
                is_near(copy.position) && is_near(view.position),
                "{} has {:?} and shows {:?} for {:?}",
                self.client,
                copy.position,
                view.position,
                truth.position
            );
            assert_eq!((copy.gait, copy.partner), (truth.gait, truth.partner));
        }
        assert!(
            client
                .iter::<Lamp>()
                .map(|(_, lamp)| lamp.last_call)
                .eq(server.iter::<Lamp>().map(|(_, lamp)| lamp.last_call))
        );
        for (index, (transfer, sent, is_cancelled)) in self.files.iter().enumerate() {
            let arrived =
                self.downloads.iter().find(|(download, _)| download.name() == index.to_string());
            let is_allowed = |outcome| {
                outcome == Some(Ok(()))
                    || (*is_cancelled && outcome == Some(Err(TransferError::Cancelled)))
            };
            assert!(
                is_allowed(transfer.outcome()),
                "file {index} ended with {:?}",
                transfer.outcome()
            );
            match arrived {
                Some((download, bytes)) if download.outcome() == Some(Ok(())) => {
                    assert!(bytes == sent, "file {index} is damaged")
                }
                Some((download, bytes)) => {
                    assert!(is_allowed(download.outcome()) && sent.starts_with(bytes))
                }
                None => assert!(is_cancelled, "file {index} never came"),
            }
        }
    }
}
