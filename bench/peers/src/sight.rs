//! A spatial grid for the peers, which leave relevancy to the game. It is part of their time.

use glam::Vec3;
use netrole_arena::Workload;

pub struct Sight {
    range: f32,
    side: usize,
    cells: Vec<Vec<usize>>,
    /// Of each actor.
    cell_of: Vec<usize>,
    /// What each client sees.
    pub visible: Vec<Vec<usize>>,
    /// Scratch: which actors the client in hand saw before.
    was_visible: Vec<bool>,
}

impl Sight {
    /// `None` if every client sees all.
    pub fn new(workload: &Workload) -> Option<Self> {
        let (range, count) = (workload.scene.sight?, workload.bodies.len());
        let side = (workload.scene.width / range) as usize + 1;
        let (cells, visible) =
            (vec![Vec::new(); side * side], vec![Vec::new(); workload.scene.clients]);
        let mut sight = Self {
            range,
            side,
            cells,
            cell_of: Vec::new(),
            visible,
            was_visible: vec![false; count],
        };
        for (index, body) in workload.bodies.iter().enumerate() {
            let cell = sight.cell(body.position);
            sight.cells[cell].push(index);
            sight.cell_of.push(cell);
        }
        Some(sight)
    }

    fn cell(&self, position: Vec3) -> usize {
        (position.y / self.range) as usize * self.side + (position.x / self.range) as usize
    }

    /// Reports the client, the actor and whether it is now seen, for each that changed.
    pub fn update(&mut self, workload: &Workload, mut report: impl FnMut(usize, usize, bool)) {
        for &index in &workload.moved {
            let (old, new) = (self.cell_of[index], self.cell(workload.bodies[index].position));
            if old != new {
                self.cells[old].retain(|other| *other != index);
                self.cells[new].push(index);
                self.cell_of[index] = new;
            }
        }
        let mut before = Vec::new();
        for (client, visible) in self.visible.iter_mut().enumerate() {
            std::mem::swap(&mut before, visible);
            visible.clear();
            before.iter().for_each(|index| self.was_visible[*index] = true);
            let viewer = workload.viewers[client];
            let (eye, cell) = (workload.bodies[viewer].position, self.cell_of[viewer]);
            let around = |middle: usize| middle.saturating_sub(1)..(middle + 2).min(self.side);
            for y in around(cell / self.side) {
                for index in around(cell % self.side).flat_map(|x| &self.cells[y * self.side + x]) {
                    if workload.bodies[*index].position.distance_squared(eye)
                        <= self.range * self.range
                    {
                        visible.push(*index);
                        if !std::mem::take(&mut self.was_visible[*index]) {
                            report(client, *index, true);
                        }
                    }
                }
            }
            for index in &before {
                if std::mem::take(&mut self.was_visible[*index]) {
                    report(client, *index, false);
                }
            }
        }
    }
}
