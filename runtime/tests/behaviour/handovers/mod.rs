//! Fields of any size as an actor changes hands or leaves and comes back, and the game that shows them.

mod calls;
mod replays;
mod seeks;
mod writes;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

/// Within a packet, over one, and over what the budget gives in half a second.
const LENGTHS: [usize; 3] = [10, 3000, 20_000];

#[derive(Actor, Default, Debug, PartialEq)]
struct Notebook {
    #[replicate]
    clock: u32,
    #[replicate(from = owner)]
    public: Vec<u8>,
    #[replicate(from = owner, if = "net.owner || self.is_open")]
    private: Vec<u8>,
    #[replicate(if = "self.is_open")]
    loot: u32,
    #[replicate(if = "self.is_open", reset)]
    gold: u32,
    #[replicate(if = "self.is_open")]
    map: Vec<u8>,
    #[replicate(if = "self.is_open", reset)]
    hand: Vec<u8>,
    is_open: bool,
}

#[methods]
impl Notebook {
    fn write(&mut self, text: &[u8]) {
        (self.public, self.private) = (text.to_vec(), text.to_vec());
    }

    /// Which of `texts` each field has.
    fn versions(&self, texts: &[Vec<u8>]) -> [Option<usize>; 2] {
        [&self.public, &self.private].map(|field| texts.iter().position(|text| text == field))
    }

    #[rpc(multicast, reliable)]
    fn show(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("{} {}", self.public.len(), self.private.len()));
    }
}

#[derive(Actor, Default)]
struct Noise {
    #[replicate]
    bytes: Vec<u8>,
}

#[methods]
impl Noise {
    /// Holds up the reliable messages after it.
    #[rpc(multicast, reliable)]
    fn blare(&mut self, _cx: &mut Cx<Self>, _bytes: Vec<u8>) {}
}

#[derive(Actor, Default)]
struct Swimmer {
    #[replicate(location, from = owner)]
    at: [f32; 2],
}

fn schema() -> Schema {
    Schema::new("test").with::<Notebook>().with::<Noise>().with::<Swimmer>()
}

fn texts(count: usize, len: usize) -> Vec<Vec<u8>> {
    let mut rng = Rng::new(0);
    (0..count).map(|_| rng.bytes(len)).collect()
}

/// Runs `test` for each length and for several links, with a spawned and with a level actor. The
/// actor has the first of the texts, and has yet to be sent.
fn in_every_case(test: impl Fn(&mut Sim, ClientId, Id<Notebook>, &[Vec<u8>])) {
    for (len, is_placed) in LENGTHS.into_iter().flat_map(|len| [(len, false), (len, true)]) {
        println!("{len} bytes, placed: {is_placed}");
        for seed in seeds(4) {
            let link = if seed == 0 { Link::new().rtt(ms(200)) } else { terrible() };
            let config = ServerConfig::default().bandwidth(30_000);
            let (mut sim, [ann]) = game_with(&schema(), config, link, seed);
            let id = if is_placed {
                sim.client_mut(ann).place(0, Notebook::default()).unwrap();
                sim.server_mut().place(0, Notebook::default()).unwrap()
            } else {
                sim.server_mut().spawn(Notebook::default())
            };
            let texts = texts(40, len);
            edit(&mut sim, id).write(&texts[0]);
            test(&mut sim, ann, id, &texts);
        }
    }
}

/// Holds up all that is sent reliably to every client for some seconds.
fn block_the_stream(sim: &mut Sim) {
    let noise = sim.server_mut().spawn(Noise::default());
    sim.server_mut().with(noise, |it, cx| it.blare(cx, Rng::new(1).bytes(60_000))).unwrap();
}

/// A game that a client records.
fn recorded(config: ServerConfig) -> (Sim, ClientId, Tape) {
    let mut sim = Sim::new(Server::new(&schema(), config), 0);
    let (ann, tape) = (sim.dial(Link::new(), ClientConfig::default()), Tape::default());
    sim.client_mut(ann).record(tape.clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    (sim, ann, tape)
}

/// Sends enough for a recording to get key frames.
fn make_noise(sim: &mut Sim, ticks: u32) {
    let (noise, mut rng) = (sim.server_mut().spawn(Noise::default()), Rng::new(1));
    for _ in 0..ticks {
        edit(sim, noise).bytes = rng.bytes(400);
        sim.run(1);
    }
}
