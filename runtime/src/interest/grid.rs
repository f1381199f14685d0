//! Finds the actors that can be noticed from a place.
//!
//! An actor goes in the layer whose cells are about as large as its reach, so a query touches a few
//! cells per layer whatever mix of cull distances a game has. A cell has its actors' places, so a
//! query touches no actor.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Slot;
use crate::schema::{Point, distance_squared};
use crate::tables::{ahead, prefetch, prefetch_if_any};

type Coordinates = [i64; 3];

/// The layer of unlimited reach, which has one cell. Others go by their cells' size as a power of two.
const BOUNDLESS: i32 = i32::MAX;
/// The most cells along one axis that a query touches. A reach is under two cells, so the limit matters
/// only where floats have run out of digits.
const MAX_SPAN: usize = 6;

#[inline]
fn coordinates_of(point: Point, layer: i32) -> Coordinates {
    if layer == BOUNDLESS {
        return [0; 3];
    }
    let cells_per_unit = f64::from_bits(((1023 - layer) as u64) << 52);
    std::array::from_fn(|axis| {
        let scaled = point[axis] * cells_per_unit;
        (scaled as i64).saturating_sub((scaled < 0.0).into())
    })
}

struct Resident {
    location: Point,
    reach: f32,
    slot: Slot,
}

#[derive(Default)]
struct Cell {
    layer: i32,
    coordinates: Coordinates,
    residents: Vec<Resident>,
}

#[derive(Default)]
struct Layer {
    cells: HashMap<Coordinates, u32>,
    reach: f64,
    /// The corners of all cells ever used. In a flat world they spare the query a whole axis.
    bounds: Option<[Coordinates; 2]>,
}

#[derive(Default)]
pub(crate) struct Grid {
    layers: BTreeMap<i32, Layer>,
    cells: Vec<Cell>,
    free_cells: Vec<u32>,
    /// By slot, its cell and its place in that.
    homes: Vec<Option<[u32; 2]>>,
}

impl Grid {
    /// `reach` is an `f32` of the settings, or infinite.
    pub(crate) fn insert(&mut self, slot: Slot, location: Point, reach: f64) {
        let level =
            if reach.is_finite() { (reach.to_bits() >> 52) as i32 - 1023 } else { BOUNDLESS };
        let (layer, coordinates) =
            (self.layers.entry(level).or_default(), coordinates_of(location, level));
        let index = *layer.cells.entry(coordinates).or_insert_with(|| {
            self.free_cells.pop().unwrap_or_else(|| {
                self.cells.push(Cell::default());
                self.cells.len() as u32 - 1
            })
        });
        let cell = &mut self.cells[index as usize];
        (cell.layer, cell.coordinates) = (level, coordinates);
        if slot.index() >= self.homes.len() {
            self.homes.resize(slot.index() + 1, None);
        }
        self.homes[slot.index()] = Some([index, cell.residents.len() as u32]);
        cell.residents.push(Resident { location, reach: reach as f32, slot });
        layer.reach = layer.reach.max(reach);
        let [low, high] = layer.bounds.unwrap_or([coordinates; 2]);
        let low = std::array::from_fn(|axis| coordinates[axis].min(low[axis]));
        layer.bounds = Some([low, std::array::from_fn(|axis| coordinates[axis].max(high[axis]))]);
    }

    #[inline(always)]
    pub(crate) fn prefetch_home(&self, slot: Slot) {
        prefetch_if_any(self.homes.get(slot.index()));
    }

    /// Comes after [`Self::prefetch_home`], and before [`Self::shift`].
    #[inline]
    pub(crate) fn prefetch_resident(&self, slot: Slot) {
        if let Some(&Some([index, place])) = self.homes.get(slot.index()) {
            prefetch(&self.cells[index as usize].residents[place as usize]);
        }
    }

    /// Moves an actor, if it is in the grid.
    #[inline]
    pub(crate) fn shift(&mut self, slot: Slot, location: Point) {
        let Some(&Some([index, place])) = self.homes.get(slot.index()) else { return };
        let cell = &mut self.cells[index as usize];
        let resident = &mut cell.residents[place as usize];
        resident.location = location;
        if coordinates_of(location, cell.layer) != cell.coordinates {
            let reach = resident.reach.into();
            self.remove(slot);
            self.insert(slot, location, reach);
        }
    }

    pub(crate) fn remove(&mut self, slot: Slot) {
        let Some([index, place]) = self.homes.get_mut(slot.index()).and_then(Option::take) else {
            return;
        };
        let cell = &mut self.cells[index as usize];
        cell.residents.swap_remove(place as usize);
        if let Some(moved) = cell.residents.get(place as usize) {
            self.homes[moved.slot.index()] = Some([index, place]);
        }
        if let Some(layer) = self.layers.get_mut(&cell.layer).filter(|_| cell.residents.is_empty())
        {
            layer.cells.remove(&cell.coordinates);
            self.free_cells.push(index);
            if layer.cells.is_empty() {
                self.layers.remove(&cell.layer);
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// Adds every actor whose reach covers `eye`.
    pub(crate) fn reaching(&self, eye: Point, found: &mut Vec<Slot>) {
        for (level, layer) in &self.layers {
            let Some([low, high]) = layer.bounds else { continue };
            let [from, to] = [-layer.reach, layer.reach]
                .map(|shift| coordinates_of(eye.map(|axis| axis + shift), *level));
            let span =
                |axis: usize| (from[axis].max(low[axis])..=to[axis].min(high[axis])).take(MAX_SPAN);
            let (mut near, mut count) = ([0; MAX_SPAN.pow(3)], 0);
            for x in span(0) {
                for y in span(1) {
                    for index in span(2).filter_map(|z| layer.cells.get(&[x, y, z])) {
                        prefetch(&self.cells[*index as usize].residents);
                        (near[count], count) = (*index, count + 1);
                    }
                }
            }
            let cell = |index: &u32| &self.cells[*index as usize];
            for (place, index) in near[..count].iter().enumerate() {
                ahead(&near[..count], place, 3)
                    .for_each(|next| prefetch(&cell(next).residents[..]));
                cell(index).add_reaching(eye, found);
            }
        }
    }
}

impl Cell {
    /// Gathers the answers in a mask. A branch on the distance could not be predicted, and a store to
    /// a place that depends on it would hold up the next resident's loads on some processors.
    #[inline]
    fn add_reaching(&self, eye: Point, found: &mut Vec<Slot>) {
        for residents in self.residents.chunks(64) {
            let mut mask = residents.iter().rfold(0_u64, |mask, resident| {
                let reach = f64::from(resident.reach);
                mask << 1 | u64::from(distance_squared(eye, resident.location) <= reach * reach)
            });
            found.extend((0..mask.count_ones()).map(|_| {
                let resident = &residents[mask.trailing_zeros() as usize];
                mask &= mask - 1;
                resident.slot
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    #[test]
    fn it_finds_exactly_those_in_reach_as_they_come_move_and_go() {
        let (mut random, mut grid) = (Pcg32::new(1, 1), Grid::default());
        let mut truth = BTreeMap::<Slot, (Point, f64)>::new();
        for _ in 0..3000 {
            let [point, eye] =
                [(); 2].map(|()| [(); 3].map(|()| f64::from(random.next_u32() % 200) - 100.0));
            let slot = Slot(random.next_u32() % 100);
            match (random.next_u32() % 4, truth.get_mut(&slot)) {
                (_, None) => {
                    let reach = [3.0, 40.0, 63.0, 150.0, f64::INFINITY][slot.index() % 5];
                    grid.insert(slot, point, reach);
                    truth.insert(slot, (point, reach));
                }
                (0, Some(_)) => {
                    grid.remove(slot);
                    truth.remove(&slot);
                }
                (_, Some((location, _))) => {
                    grid.shift(slot, point);
                    *location = point;
                }
            }
            let mut found = Vec::new();
            grid.reaching(eye, &mut found);
            found.sort();
            let near =
                truth.iter().filter(|(_, (at, reach))| distance_squared(eye, *at) <= reach * reach);
            assert_eq!(found, near.map(|(slot, _)| *slot).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_cell_may_have_more_residents_than_a_mask_has_bits() {
        let (mut grid, mut found) = (Grid::default(), Vec::new());
        for slot in 0..200 {
            grid.insert(Slot(slot), [f64::from(slot % 3), 0.0, 0.0], 100.0);
        }
        grid.reaching([-99.0, 0.0, 0.0], &mut found);
        assert_eq!(found, (0..200).filter(|slot| slot % 3 < 2).map(Slot).collect::<Vec<_>>());
    }
}
