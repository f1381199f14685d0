//! The level's geometry.

use glam::{Vec2, vec2};

pub const HALF_SIZE: Vec2 = vec2(20.0, 12.0);

/// The centre and half the size of each.
pub const WALLS: [(Vec2, Vec2); 10] = [
    (vec2(-12.0, -5.0), vec2(0.5, 3.0)),
    (vec2(12.0, 5.0), vec2(0.5, 3.0)),
    (vec2(-11.0, 6.0), vec2(3.0, 0.5)),
    (vec2(11.0, -6.0), vec2(3.0, 0.5)),
    (vec2(-3.0, -7.5), vec2(2.5, 0.5)),
    (vec2(3.0, 7.5), vec2(2.5, 0.5)),
    (vec2(-4.5, 1.0), vec2(1.0, 1.0)),
    (vec2(4.5, -1.0), vec2(1.0, 1.0)),
    (vec2(-16.5, 1.5), vec2(0.75, 0.75)),
    (vec2(16.5, -1.5), vec2(0.75, 0.75)),
];

pub const STARTS: [Vec2; 6] = [
    vec2(-18.0, -10.0),
    vec2(18.0, 10.0),
    vec2(-18.0, 10.0),
    vec2(18.0, -10.0),
    vec2(-3.0, -10.0),
    vec2(3.0, 10.0),
];

/// Whether a square of half the width `radius` fits there.
pub fn is_free(point: Vec2, radius: f32) -> bool {
    let touches = |(centre, half_size): &(Vec2, Vec2)| {
        (point - *centre).abs().cmplt(*half_size + radius).all()
    };
    (point.abs() + radius).cmple(HALF_SIZE).all() && !WALLS.iter().any(touches)
}

/// The distances at which a ray enters and leaves a box.
fn crossing(from: Vec2, direction: Vec2, centre: Vec2, half_size: Vec2) -> (f32, f32) {
    let [a, b] = [centre - half_size, centre + half_size].map(|corner| (corner - from) / direction);
    (a.min(b).max_element(), a.max(b).min_element())
}

/// How far a ray gets before it meets a wall.
pub fn reach(from: Vec2, direction: Vec2) -> f32 {
    let walls =
        WALLS.iter().map(|(centre, half_size)| crossing(from, direction, *centre, *half_size));
    let hits = walls
        .filter(|(enters, leaves)| enters <= leaves && *leaves > 0.0)
        .map(|(enters, _)| enters);
    hits.fold(crossing(from, direction, Vec2::ZERO, HALF_SIZE).1, f32::min).max(0.0)
}

pub fn is_in_sight(eye: Vec2, target: Vec2) -> bool {
    (target - eye)
        .try_normalize()
        .is_none_or(|direction| reach(eye, direction) >= eye.distance(target))
}

/// How far a ray gets before it meets a circle, if it does.
pub fn distance_to_circle(from: Vec2, direction: Vec2, centre: Vec2, radius: f32) -> Option<f32> {
    let (ahead, aside) = (direction.dot(centre - from), direction.perp_dot(centre - from));
    (ahead > 0.0 && aside.abs() < radius).then(|| ahead - (radius * radius - aside * aside).sqrt())
}
