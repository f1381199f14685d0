//! Terrain that both sides generate, unload and place again.

use netrole::prelude::*;

const CELLS: usize = 3000;

/// The serial numbers of the rumbles that have run on a client.
#[derive(Default)]
pub struct Rumbles(pub Vec<u32>);

/// What the server decides of a chunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Ground {
    pub seed: u8,
    pub stamp: u32,
    pub cells: Vec<u8>,
}

/// A delta on the wrong base leaves another sum.
fn checksum(cells: &[u8]) -> [u8; 4] {
    let mix = |sum: u32, cell: &u8| (sum ^ u32::from(*cell)).wrapping_mul(0x0100_0193);
    cells.iter().fold(1, mix).to_le_bytes()
}

impl Ground {
    /// Its cells are larger than a packet, and compress well.
    pub fn generated(seed: u8) -> Self {
        let cells = (0..CELLS).map(|index| (index / (40 + usize::from(seed)) % 5) as u8).collect();
        let mut ground = Self { seed, stamp: 0, cells };
        ground.seal();
        ground
    }

    pub fn dig(&mut self, serial: u32, count: u16) {
        self.stamp = serial;
        self.cells.truncate(CELLS);
        for step in 0..usize::from(count) {
            self.cells[(serial as usize * 131 + step * 7) % CELLS] = (serial as usize + step) as u8;
        }
        self.seal();
    }

    fn seal(&mut self) {
        self.cells.extend(checksum(&self.cells));
    }
}

#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Chunk {
    #[persist]
    pub key: u8,
    #[replicate(since = 2)]
    pub moss: u32,
    #[replicate]
    seed: u8,
    #[replicate]
    stamp: u32,
    #[replicate]
    cells: Vec<u8>,
    #[replicate(from = owner)]
    pub sign: u32,
    #[replicate(if = "net.owner", reset)]
    pub deed: u32,
}

impl Chunk {
    pub fn new(key: u8, Ground { seed, stamp, cells }: Ground) -> Self {
        Self { key, seed, stamp, cells, ..Self::default() }
    }

    pub fn ground(&self) -> Ground {
        Ground { seed: self.seed, stamp: self.stamp, cells: self.cells.clone() }
    }

    pub fn set_ground(&mut self, ground: Ground) {
        Ground { seed: self.seed, stamp: self.stamp, cells: self.cells } = ground;
    }

    pub fn is_sound(&self) -> bool {
        self.cells.split_last_chunk().is_some_and(|(cells, sum)| checksum(cells) == *sum)
    }
}

#[methods]
impl Chunk {
    #[rpc(multicast, reliable)]
    pub fn rumble(&mut self, cx: &mut Cx<Self>, serial: u32) {
        if let Some(Rumbles(heard)) = cx.resource_mut() {
            heard.push(serial);
        }
    }
}
