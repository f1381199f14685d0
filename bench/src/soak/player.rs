//! Drives one client's pawn, and checks what came of that.

use std::io::Cursor;
use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::Sim;
use netrole::{Download, Reply, ReplyError, Transfer, TransferError};

use super::actors::{Drifter, Horse, KegTags, Pawn, Runner, Unit};
use super::edits::Cast;
use super::glide::Glide;
use super::script::{MAX_CALLS_PER_SECOND, Play, Setup, ms};
use crate::rng::Rng;

/// A resource of the client, which its tick hook reads.
struct Legs {
    rng: Rng,
    moves: u32,
    is_walking: bool,
    deck: Option<Id<Unit>>,
}

struct File {
    transfer: Transfer,
    content: Vec<u8>,
    is_cancelled: bool,
}

pub struct Player {
    client: ClientId,
    pawn: Id<Pawn>,
    walks_until: Duration,
    fires_until: Duration,
    glide: Glide,
    calls: u32,
    chatter: u32,
    replies: Vec<(u32, Reply<u32>)>,
    files: Vec<File>,
    downloads: Vec<(Download, Vec<u8>)>,
}

/// Within the rounding of a step of 0.01.
fn is_near(a: [f32; 2], b: [f32; 2]) -> bool {
    (0..2).all(|axis| (a[axis] - b[axis]).abs() < 0.006)
}

impl Player {
    pub fn new(sim: &mut Sim, client: ClientId, setup: &Setup) -> Self {
        let seed = sim.server().tick();
        let pawn = sim.server_mut().spawn(Pawn::default());
        sim.server_mut().set_owner(pawn, client).unwrap();
        let world = sim.client_mut(client);
        world.insert_resource(Legs {
            rng: Rng::new(seed),
            moves: 0,
            is_walking: false,
            deck: None,
        });
        world.before_tick(move |world| {
            let can_walk = world.is_connected() && world.owner_of(pawn).is_some();
            if let Some(legs) = world.resource_mut::<Legs>().filter(|it| it.is_walking && can_walk)
            {
                legs.moves += 1;
                let (serial, way) = (legs.moves, [(); 2].map(|()| legs.rng.below(5) as i8 - 2));
                let deck = legs.deck;
                world.with(pawn, |pawn, cx| pawn.walk(cx, serial, way, deck)).unwrap();
            }
        });
        Self {
            client,
            pawn,
            walks_until: Duration::ZERO,
            fires_until: Duration::ZERO,
            glide: Glide::new(setup),
            calls: 0,
            chatter: 0,
            replies: Vec::new(),
            files: Vec::new(),
            downloads: Vec::new(),
        }
    }

    pub fn pawn(&self) -> Id<Pawn> {
        self.pawn
    }

    /// Runs `call` on the client's pawn, if it has that and can reach the server.
    pub fn with_pawn(&self, sim: &mut Sim, call: impl FnOnce(&mut Pawn, &mut Cx<Pawn>)) -> bool {
        let client = sim.client_mut(self.client);
        client.is_connected()
            && client.owner_of(self.pawn).is_some()
            && client.with(self.pawn, call).is_ok()
    }

    pub fn play(&mut self, sim: &mut Sim, play: Play, cast: &Cast) {
        match play {
            Play::Board(name) => {
                sim.client_mut(self.client).resource_mut::<Legs>().unwrap().deck =
                    name.and_then(|name| cast.unit(name))
            }
            Play::WalkMs(time) => self.walks_until = sim.elapsed() + ms(time),
            Play::FireMs(time) => {
                self.fires_until = sim.elapsed() + ms(time);
                let server = sim.server_mut();
                let (runner, _) = server.iter::<Runner>().next().unwrap();
                let end = server.tick()
                    + (ms(time).as_secs_f32() * server.time_scale() / server.dt()) as u64;
                server.get_mut(runner).unwrap().runs_until = end;
            }
            Play::Count { padding } => {
                let (serial, mut reply) = (self.calls + 1, None);
                self.with_pawn(sim, |pawn, cx| {
                    reply = Some(pawn.count(cx, serial, vec![0; padding.into()]))
                });
                if let Some(reply) = reply {
                    self.calls = serial;
                    self.replies.push((serial, reply));
                }
            }
            Play::Shove => sim.server_mut().get_mut(self.pawn).unwrap().position[0] += 3.0,
            Play::SendFile(size) => {
                let (name, content) = (self.files.len(), Rng::new(size.into()).bytes(size.into()));
                let reader = Cursor::new(content.clone());
                let transfer =
                    sim.server_mut().send_file(self.client, &name.to_string(), size.into(), reader);
                self.files.push(File { transfer: transfer.unwrap(), content, is_cancelled: false });
            }
            Play::CancelFile => {
                if let Some(file) = self.files.last_mut() {
                    file.transfer.cancel();
                    file.is_cancelled = true;
                }
            }
        }
    }

    /// Makes a frame's worth of calls, at four fifths of the limit.
    pub fn chat(&mut self, sim: &mut Sim, frame: Duration) {
        let calls = (frame.as_secs_f32() * 0.8 * MAX_CALLS_PER_SECOND as f32) as u32;
        if self.with_pawn(sim, |pawn, cx| (0..calls).for_each(|_| pawn.chat(cx))) {
            self.chatter += calls;
        }
    }

    /// Comes before each frame. Shots are fired only while the client's views are steady.
    pub fn attend(&mut self, sim: &mut Sim, is_steady: bool) {
        let leeway = self.glide.leeway(sim.client(self.client), sim.server(), sim.elapsed());
        let (now, client) = (sim.elapsed(), sim.client_mut(self.client));
        client.resource_mut::<Legs>().unwrap().is_walking = now < self.walks_until;
        self.downloads.extend(client.drain_downloads().map(|download| (download, Vec::new())));
        for (download, bytes) in &mut self.downloads {
            bytes.extend(std::iter::from_fn(|| download.next_chunk()).flatten());
        }
        let target = client.iter::<Runner>().next().filter(|_| is_steady && now < self.fires_until);
        if let Some((runner, _)) = target {
            let drawn = client.view_location(runner).unwrap();
            self.with_pawn(sim, |pawn, cx| pawn.fire(cx, runner, drawn));
            let client = sim.client(self.client);
            let (horse, _) = client.iter::<Horse>().next().unwrap();
            let drawn = client.view_location(horse).unwrap();
            self.with_pawn(sim, |pawn, cx| pawn.lasso(cx, horse, drawn, leeway));
        }
    }

    pub fn stop(&mut self) {
        (self.walks_until, self.fires_until) = (Duration::ZERO, Duration::ZERO);
    }

    pub fn moves(&self, sim: &Sim) -> u32 {
        sim.client(self.client).resource::<Legs>().unwrap().moves
    }

    pub fn check_at_rest(&mut self, sim: &mut Sim) {
        self.attend(sim, false);
        let (me, server, client) = (self.client, sim.server(), sim.client(self.client));
        let pawn = server.get(self.pawn).unwrap();
        assert_eq!(
            (pawn.last_call, pawn.chatter),
            (self.calls, self.chatter),
            "calls of {me} are missing"
        );
        for (serial, mut reply) in self.replies.drain(..) {
            let result = reply.poll();
            let is_allowed =
                result == Some(Ok(serial)) || result == Some(Err(ReplyError::TimedOut));
            assert!(is_allowed, "call {serial} of {me} gave {result:?}");
        }
        assert_eq!(client.iter::<Pawn>().count(), server.iter::<Pawn>().count());
        for (id, truth) in server.iter::<Pawn>() {
            let (copy, view) = (client.get(id).unwrap(), client.view(id).unwrap());
            for shown in [copy.position, view.position] {
                assert!(
                    is_near(shown, truth.position),
                    "{me} has {id:?} at {shown:?} for {:?}",
                    truth.position
                );
            }
            assert_eq!((copy.gait, client.base_of(id)), (truth.gait, server.base_of(id)));
        }
        // A pause may catch it anywhere within its tolerance.
        for (id, truth) in server.iter::<Drifter>().filter(|_| !server.is_paused()) {
            let shown = client.view(id).unwrap().position;
            assert!(
                is_near(shown, truth.position),
                "{me} draws {shown:?} for {:?}",
                truth.position
            );
        }
        assert!(client.iter::<Runner>().all(|(_, runner)| runner.pushes == 0), "{me} keeps a push");
        let tags = &server.resource::<KegTags>().unwrap().0;
        for (id, tag) in &client.resource::<KegTags>().unwrap().0 {
            assert!(
                tags.get(id).is_none_or(|it| it == tag),
                "{me} predicted another actor as {id:?}"
            );
        }
        self.check_files();
    }

    fn check_files(&self) {
        for (index, File { transfer, content, is_cancelled }) in self.files.iter().enumerate() {
            let is_allowed = |outcome| {
                outcome == Some(Ok(()))
                    || (*is_cancelled && outcome == Some(Err(TransferError::Cancelled)))
            };
            assert!(
                is_allowed(transfer.outcome()),
                "file {index} ended with {:?}",
                transfer.outcome()
            );
            match self.downloads.iter().find(|(download, _)| download.name() == index.to_string()) {
                Some((download, bytes)) if download.outcome() == Some(Ok(())) => {
                    assert!(bytes == content, "file {index} is damaged")
                }
                Some((download, bytes)) => {
                    assert!(is_allowed(download.outcome()) && content.starts_with(bytes))
                }
                None => assert!(is_cancelled, "file {index} never came"),
            }
        }
    }
}
