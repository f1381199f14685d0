//! The island as it is before anybody digs. The server and each client work it out for themselves.

use glam::{IVec2, Vec2, ivec2};

use crate::rules::{Chunk, Tile};

/// In chunks, each way.
const SIZE: i32 = 12;
pub const CAMP: Vec2 = Vec2::splat((SIZE * Chunk::SIZE) as f32 / 2.0);
/// On the shore of the lake that lies east of the camp.
pub const JETTY: Vec2 = Vec2::new(CAMP.x + 9.0, CAMP.y + 0.5);
const LAKE: Vec2 = Vec2::new(CAMP.x + 20.0, CAMP.y);

/// The same number on every machine, from 0 to 99.
fn chance(cell: IVec2) -> u32 {
    let mixed = (cell.x * 7919 + cell.y * 104_729).cast_unsigned().wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) / (u32::MAX / 100 + 1)
}

fn tile(cell: IVec2) -> Tile {
    let place = cell.as_vec2() + 0.5;
    let inland = (CAMP.x - 8.0 - place.distance(CAMP)).min(place.distance(LAKE) - 12.0);
    // Squares of six cells are woods, quarries or meadows.
    match (inland, chance(cell), chance(cell / 6)) {
        (..0.0, ..) => Tile::Water,
        (..2.0, ..) => Tile::Sand,
        _ if place.distance(CAMP) < 4.0 => Tile::Grass,
        (_, ..30, ..35) | (_, ..7, _) => Tile::Tree,
        (_, ..25, 85..) | (_, 96.., _) => Tile::Rock,
        _ => Tile::Grass,
    }
}

/// Each chunk's key and the cell at its corner.
pub fn chunks() -> impl Iterator<Item = (u32, IVec2)> {
    (0..SIZE * SIZE).map(|key| (key.cast_unsigned(), ivec2(key % SIZE, key / SIZE) * Chunk::SIZE))
}

pub fn chunk(corner: IVec2) -> Chunk {
    Chunk { centre: Chunk::centre_of(corner), tiles: Chunk::cells(corner).map(tile).collect() }
}
