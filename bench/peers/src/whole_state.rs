//! No library: all that a client sees, in each tick, through bitcode. It needs no acknowledgements.

use std::rc::Rc;

use netrole_arena::{Body, Contender, Workload};

use crate::sight::Sight;

#[derive(bitcode::Encode, bitcode::Decode)]
struct Row<'a> {
    id: u32,
    position: [f32; 3],
    velocity: [f32; 2],
    yaw: f32,
    health: u8,
    ammo: u16,
    name: &'a str,
}

fn encode(workload: &Workload, indices: impl Iterator<Item = usize>) -> Rc<Vec<u8>> {
    let rows = indices.map(|index| {
        let Body { position, velocity, yaw, health, ammo, ref name } = workload.bodies[index];
        Row {
            id: index as u32,
            position: position.into(),
            velocity: velocity.into(),
            yaw,
            health,
            ammo,
            name,
        }
    });
    Rc::new(bitcode::encode(&rows.collect::<Vec<_>>()))
}

fn decode(packet: &[u8]) -> Vec<Row<'_>> {
    bitcode::decode(packet).unwrap_or_default()
}

pub struct WholeState {
    sight: Option<Sight>,
    packets: Vec<Rc<Vec<u8>>>,
    bytes_sent: u64,
}

impl WholeState {
    pub fn new(workload: &Workload) -> Self {
        Self {
            sight: Sight::new(workload),
            packets: vec![Rc::default(); workload.scene.clients],
            bytes_sent: 0,
        }
    }
}

impl Contender for WholeState {
    const SENDS_ALL_IN_EACH_TICK: bool = true;

    fn server_tick(&mut self, workload: &Workload) {
        match &mut self.sight {
            Some(sight) => {
                sight.update(workload, |_, _, _| ());
                self.packets = sight
                    .visible
                    .iter()
                    .map(|visible| encode(workload, visible.iter().copied()))
                    .collect();
            }
            None => self.packets.fill(encode(workload, 0..workload.bodies.len())),
        }
        self.bytes_sent += self.packets.iter().map(|packet| packet.len() as u64).sum::<u64>();
    }

    fn client_ticks(&mut self) {
        self.packets.iter().for_each(|packet| drop(std::hint::black_box(decode(packet))));
    }

    fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    fn held_by(&mut self, client: usize) -> Vec<Body> {
        let body = |Row { position, velocity, yaw, health, ammo, name, .. }| Body {
            position: position.into(),
            velocity: velocity.into(),
            yaw,
            health,
            ammo,
            name: name.to_owned(),
        };
        decode(&self.packets[client]).into_iter().map(body).collect()
    }

    fn drop_server(&mut self) {
        (self.sight, self.packets) = (None, Vec::new());
    }
}
