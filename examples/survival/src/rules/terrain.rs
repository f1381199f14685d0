//! The ground, in chunks that each machine loads for itself. Only what has been dug is sent.

use std::time::Duration;

use glam::{IVec2, Vec2, ivec2};
use netrole::Scene;
use netrole::prelude::*;

use super::{Boar, Item, SIGHT, is_built_on};

const REGROWTH: Duration = Duration::from_secs(120);

#[derive(Wire, Clone, Copy, Debug, PartialEq)]
pub enum Tile {
    Water,
    Sand,
    Grass,
    Tree,
    Rock,
}

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT)]
pub struct Chunk {
    #[replicate(location)]
    pub centre: Vec2,
    /// Row by row.
    #[replicate]
    pub tiles: Vec<Tile>,
}

#[methods]
impl Chunk {
    /// In cells, each way.
    pub const SIZE: i32 = 16;

    pub fn centre_of(corner: IVec2) -> Vec2 {
        (corner + Self::SIZE / 2).as_vec2()
    }

    pub fn corner(&self) -> IVec2 {
        self.centre.as_ivec2() - Self::SIZE / 2
    }

    /// In the order of the tiles.
    pub fn cells(corner: IVec2) -> impl Iterator<Item = IVec2> {
        (0..Self::SIZE * Self::SIZE)
            .map(move |index| corner + ivec2(index % Self::SIZE, index / Self::SIZE))
    }

    fn index_of(&self, place: Vec2) -> Option<usize> {
        let IVec2 { x, y } = place.floor().as_ivec2() - self.corner();
        [x, y]
            .iter()
            .all(|axis| (0..Self::SIZE).contains(axis))
            .then(|| (y * Self::SIZE + x) as usize)
    }

    pub fn under(scene: Scene, place: Vec2) -> Option<Id<Self>> {
        scene.iter::<Self>().find(|(_, chunk)| chunk.index_of(place).is_some()).map(|(id, _)| id)
    }

    /// `None` where this machine has no chunk.
    pub fn tile_at(scene: Scene, place: Vec2) -> Option<Tile> {
        scene.iter::<Self>().find_map(|(_, chunk)| chunk.tiles.get(chunk.index_of(place)?).copied())
    }

    /// Takes a tile one layer down, and gives what comes of that.
    pub fn dig(&mut self, cx: &mut Authority<Self>, place: Vec2) -> Option<Item> {
        let index = self.index_of(place)?;
        let (below, found) = match self.tiles[index] {
            Tile::Tree => (Tile::Grass, Some(Item::Wood)),
            Tile::Rock => (Tile::Grass, Some(Item::Stone)),
            Tile::Grass => (Tile::Sand, None),
            Tile::Sand | Tile::Water => (Tile::Water, None),
        };
        self.tiles[index] = below;
        if found == Some(Item::Wood) {
            self.regrow_after(cx, REGROWTH, place);
        }
        found
    }

    #[on(timer)]
    fn regrow(&mut self, cx: &mut Authority<Self>, place: Vec2) {
        if let Some(index) = self.index_of(place)
            && self.tiles[index] == Tile::Grass
            && !is_built_on(cx.scene(), place)
        {
            self.tiles[index] = Tile::Tree;
        }
    }

    /// The ground has this timer, because a dead boar's would end with it.
    #[on(timer)]
    pub fn breed(&mut self, cx: &mut Authority<Self>, home: Vec2) {
        cx.spawn(Boar::new(home));
    }
}
