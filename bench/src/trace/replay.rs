//! Writes a recording into a server, and compares what clients get with it.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use netrole::prelude::*;

use crate::motion::Frame;

/// Half a step, and a little for the rounding of floats.
const TOLERANCE_STEPS: f64 = 0.500_001;

/// A quantiser is fixed at compile time, so positions are in steps. The bits are the same.
#[derive(Actor, Default)]
pub struct Entity {
    #[replicate(location, quantize(step = 1.0))]
    position: [f64; 3],
}

/// One entity from its appearance until it goes.
struct Stay {
    name: u64,
    rows: Vec<[f64; 3]>,
    /// For each client, the row that it last held.
    seen: Vec<usize>,
}

pub struct Replay {
    step: f64,
    clients: usize,
    present: BTreeMap<u64, Id<Entity>>,
    stays: BTreeMap<Id<Entity>, Stay>,
    largest_error_steps: f64,
}

fn error(a: &[f64; 3], b: &[f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).abs()).fold(0.0, f64::max)
}

impl Replay {
    pub fn new(step: f64, clients: usize) -> Self {
        Self {
            step,
            clients,
            present: BTreeMap::new(),
            stays: BTreeMap::new(),
            largest_error_steps: 0.0,
        }
    }

    pub fn write(&mut self, frame: &Frame, server: &mut Server) -> Result<()> {
        for (_, id) in self.present.extract_if(.., |name, _| !frame.contains_key(name)) {
            server.destroy(id)?;
        }
        for (name, metres) in frame {
            let position = metres.map(|axis| axis / self.step);
            let id = *self.present.entry(*name).or_insert_with(|| server.spawn(Entity::default()));
            server.with(id, |entity, _| entity.position = position)?;
            let stay = self.stays.entry(id).or_insert_with(|| Stay {
                name: *name,
                rows: Vec::new(),
                seen: vec![0; self.clients],
            });
            stay.rows.push(position);
        }
        Ok(())
    }

    /// A client is some ticks behind, so its value is compared with the rows from the one that it
    /// last held on. A value that is garbled, or older than that, matches none.
    pub fn observe(&mut self, clients: &[&Client]) {
        for (index, client) in clients.iter().enumerate() {
            for (id, entity) in client.iter::<Entity>() {
                let Some(Stay { rows, seen, .. }) = self.stays.get_mut(&id) else { continue };
                let errors = || rows[seen[index]..].iter().map(|row| error(row, &entity.position));
                let matched = errors().enumerate().find(|(_, error)| *error <= TOLERANCE_STEPS);
                let (skipped, error) =
                    matched.unwrap_or_else(|| (0, errors().fold(f64::INFINITY, f64::min)));
                seen[index] += skipped;
                self.largest_error_steps = self.largest_error_steps.max(error);
            }
        }
    }

    pub fn largest_error(&self) -> f64 {
        self.largest_error_steps * self.step
    }

    /// Fails unless every client holds the last frame, and has never held a wrong value.
    pub fn check(&self, clients: &[&Client]) -> Result<()> {
        for (client, number) in clients.iter().zip(1..) {
            for Stay { name, rows, .. } in self.present.values().map(|id| &self.stays[id]) {
                let Some((copy, last)) = client.get(self.present[name]).zip(rows.last()) else {
                    bail!("client {number} lacks entity {name}");
                };
                let miss = error(&copy.position, last);
                ensure!(
                    miss <= TOLERANCE_STEPS,
                    "client {number} has entity {name} {} m from its last row",
                    miss * self.step
                );
            }
            ensure!(
                client.iter::<Entity>().count() == self.present.len(),
                "client {number} holds an entity that has gone"
            );
        }
        ensure!(
            self.largest_error_steps <= TOLERANCE_STEPS,
            "a client held a position {} m from any row",
            self.largest_error()
        );
        Ok(())
    }
}
