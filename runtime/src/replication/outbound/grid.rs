//! Finds the actors that may be noticed from a place.
//!
//! An actor goes in the layer whose cells are about as large as its reach, so a query touches a few
//! cells per layer whatever mix of cull distances a game has.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::schema::Point;
use crate::world::Slot;

type Cell = [i64; 3];

/// Where clients find an actor without being told of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Placement {
    /// Only through an owner, a base, a group or an override.
    #[default]
    Nowhere,
    Everywhere,
    Grid(Spot),
}

/// A layer, by the size of its cells as a power of two, and a cell in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spot {
    layer: i32,
    cell: Cell,
}

/// The layer of unlimited reach, which has one cell.
const BOUNDLESS: i32 = i32::MAX;

#[inline]
fn cell_of(point: Point, layer: i32) -> Cell {
    if layer == BOUNDLESS {
        return [0; 3];
    }
    let cells_per_unit = f64::from_bits(((1023 - layer) as u64) << 52);
    point.map(|axis| {
        let scaled = axis * cells_per_unit;
        (scaled as i64).saturating_sub((scaled < 0.0).into())
    })
}

impl Spot {
    #[inline]
    pub(super) fn new(location: Point, reach: f64) -> Self {
        let exponent = (reach.to_bits() >> 52) as i32 - 1023;
        let layer = if reach.is_finite() { exponent } else { BOUNDLESS };
        Self { layer, cell: cell_of(location, layer) }
    }
}

#[derive(Default)]
struct Layer {
    cells: HashMap<Cell, Vec<Slot>>,
    reach: f64,
    /// The corners of all cells ever used. In a flat world they spare the query a whole axis.
    bounds: Option<[Cell; 2]>,
}

#[derive(Default)]
pub(super) struct Grid(BTreeMap<i32, Layer>);

impl Grid {
    pub(super) fn insert(&mut self, slot: Slot, spot: Spot, reach: f64) {
        let layer = self.0.entry(spot.layer).or_default();
        layer.cells.entry(spot.cell).or_default().push(slot);
        layer.reach = layer.reach.max(reach);
        let [low, high] = layer.bounds.unwrap_or([spot.cell; 2]);
        let low = std::array::from_fn(|axis| spot.cell[axis].min(low[axis]));
        layer.bounds = Some([low, std::array::from_fn(|axis| spot.cell[axis].max(high[axis]))]);
    }

    pub(super) fn remove(&mut self, slot: Slot, spot: Spot) {
        let Some(layer) = self.0.get_mut(&spot.layer) else { return };
        let Some(slots) = layer.cells.get_mut(&spot.cell) else { return };
        if let Some(index) = slots.iter().position(|other| *other == slot) {
            slots.swap_remove(index);
        }
        if slots.is_empty() {
            layer.cells.remove(&spot.cell);
        }
        if layer.cells.is_empty() {
            self.0.remove(&spot.layer);
        }
    }

    /// Every actor whose reach covers `eye`, and some whose reach does not.
    pub(super) fn around(&self, eye: Point, mut found: impl FnMut(Slot)) {
        for (level, layer) in &self.0 {
            let Some([low, high]) = layer.bounds else { continue };
            let [from, to] = [-layer.reach, layer.reach]
                .map(|shift| cell_of(eye.map(|axis| axis + shift), *level));
            // A reach is under two cells. The limit matters only where floats have run out of digits.
            let span = |axis: usize| (from[axis].max(low[axis])..=to[axis].min(high[axis])).take(6);
            for x in span(0) {
                for y in span(1) {
                    let cells = span(2).filter_map(|z| layer.cells.get(&[x, y, z]));
                    cells.flatten().copied().for_each(&mut found);
                }
            }
        }
    }
}
