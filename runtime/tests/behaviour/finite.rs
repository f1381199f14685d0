//! A client's NaN or infinity does not reach the server's game code.

use glam::Vec2;
use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::transport::Connection;
use netrole::{AnyFloat, Bytes, Cause, Disconnect};

use crate::common::*;

/// All exponent bits but one are set, so flipping that one makes it NaN.
const MARKED: f32 = f32::from_bits(0x7f12_3457);

#[derive(Actor, Default)]
struct Probe {
    #[replicate(from = owner)]
    aim: Vec2,
    #[replicate(predict)]
    moved: f32,
    answer: f32,
}

#[methods]
impl Probe {
    #[rpc(server, reliable)]
    fn plain(&mut self, cx: &mut Authority<Self>, values: Vec<Option<f32>>) {
        note(cx, format!("{values:?}"));
    }

    #[rpc(server, reliable)]
    fn foreign(&mut self, cx: &mut Authority<Self>, #[wire(serde)] values: Vec<f32>) {
        note(cx, format!("{values:?}"));
    }

    #[rpc(server, reliable)]
    fn lenient(
        &mut self,
        cx: &mut Authority<Self>,
        value: AnyFloat<f32>,
        #[wire(serde)] foreign: AnyFloat<Vec<f64>>,
    ) {
        note(cx, format!("{} {:?}", value.0, foreign.0));
    }

    #[rpc(server, predicted)]
    fn step(&mut self, _cx: &mut Cx<Self>, by: f32) {
        self.moved += by;
    }

    #[rpc(client, reliable)]
    fn ask(&mut self, _cx: &mut Cx<Self>) -> f32 {
        self.answer
    }
}

const WAYS: [fn(&mut Probe, &mut Cx<Probe>, f32); 5] = [
    |probe, cx, value| probe.plain(cx, vec![None, Some(value)]),
    |probe, cx, value| probe.foreign(cx, vec![1.0, value]),
    |probe, cx, value| probe.step(cx, value),
    |probe, _, value| probe.aim.y = value,
    |probe, _, value| probe.answer = value,
];

/// Turns `MARKED` into NaN, wherever it is in a packet, and in either order of bytes.
struct Forger(MemoryConnection);

impl Connection for Forger {
    fn send(&mut self, packet: &[u8]) {
        let mut packet = packet.to_vec();
        for (pattern, exponent_bit) in [(MARKED.to_bits(), 23), (MARKED.to_bits().swap_bytes(), 15)]
        {
            let bit = |packet: &[u8], at: usize| u32::from(packet[at / 8] >> (at % 8) & 1);
            let mut starts = 0..(packet.len() * 8).saturating_sub(31);
            if let Some(start) =
                starts.find(|start| (0..32).all(|at| bit(&packet, start + at) == pattern >> at & 1))
            {
                packet[(start + exponent_bit) / 8] |= 1 << ((start + exponent_bit) % 8);
            }
        }
        self.0.send(&packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.0.receive()
    }

    fn max_packet_size(&self) -> usize {
        1200
    }

    fn close(&mut self, reason: &Disconnect) {
        self.0.close(reason);
    }
}

#[test]
fn an_honest_client_holds_it_back_and_says_so() {
    for (way, value) in WAYS.into_iter().flat_map(|way| [(way, f32::NAN), (way, f32::NEG_INFINITY)])
    {
        let (mut sim, [ann]) = game::<Probe, 1>();
        let probe = spawn_for(&mut sim, ann, Probe::default());
        sim.settle().unwrap();
        sim.client_mut(ann).with(probe, |probe, cx| way(probe, cx, value)).unwrap();
        let mut reply = sim.server_mut().with(probe, |probe, cx| probe.ask(cx)).unwrap();
        sim.run(10);
        let errors: Vec<_> =
            sim.client_mut(ann).drain_errors().map(|error| error.to_string()).collect();
        assert!(errors.len() == 1 && errors[0].contains("AnyFloat"), "{errors:?}");
        let truth = sim.server().get(probe).unwrap();
        assert_eq!(
            (truth.aim, truth.moved, reply.poll().unwrap().unwrap_or_default()),
            (Vec2::ZERO, 0.0, 0.0)
        );
        assert!(server_log(&mut sim).is_empty() && sim.client(ann).is_connected());
    }
}

#[test]
fn a_client_that_sends_it_anyway_is_disconnected() {
    for way in WAYS {
        let (schema, hub) = (Schema::new("test").with::<Probe>(), Hub::new());
        let mut server = Server::new(&schema, ServerConfig::default());
        server.listen(hub.listener());
        let mut client = Client::new(&schema, ClientConfig::default(), Forger(hub.dial()));
        let probe = server.spawn(Probe::default());
        for frame in 0..20 {
            match frame {
                5 => server.set_owner(probe, client.id().unwrap()).unwrap(),
                10 => client.with(probe, |probe, cx| way(probe, cx, MARKED)).unwrap(),
                11 => drop(server.with(probe, |probe, cx| probe.ask(cx))),
                _ => {}
            }
            server.update(ms(34));
            client.update(ms(34));
        }
        assert_eq!(
            client.disconnect_reason(),
            Some(&Disconnect::new(Cause::Malformed, "a float is NaN or infinite"))
        );
    }
}

#[test]
fn the_type_can_allow_it() {
    let (mut sim, [ann]) = game::<Probe, 1>();
    let probe = spawn_for(&mut sim, ann, Probe::default());
    sim.settle().unwrap();
    sim.client_mut(ann)
        .with(probe, |probe, cx| {
            probe.lenient(cx, AnyFloat(f32::NAN), AnyFloat(vec![f64::INFINITY]))
        })
        .unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["NaN [inf]"]);
}
