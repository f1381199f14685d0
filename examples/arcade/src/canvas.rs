//! Draws in the game's units. macroquad has an older glam than the games, so this also converts.

use glam::Vec2;
use macroquad::prelude as mq;
use macroquad::prelude::{Color, KeyCode};

/// The pixels at the bottom that the score and the net graph take.
const PANEL_HEIGHT: f32 = 130.0;
const MARGIN: f32 = 12.0;

/// The direction that WASD or the arrow keys ask for. Up is negative.
pub fn pressed_direction() -> Vec2 {
    let held = |keys: [KeyCode; 2]| f32::from(keys.into_iter().any(mq::is_key_down));
    let x = held([KeyCode::D, KeyCode::Right]) - held([KeyCode::A, KeyCode::Left]);
    Vec2::new(x, held([KeyCode::S, KeyCode::Down]) - held([KeyCode::W, KeyCode::Up]))
}

/// The part of the window that shows the world, with the origin in its middle.
#[derive(Debug)]
pub struct Canvas {
    origin: Vec2,
    scale: f32,
    half_size: Vec2,
}

impl Canvas {
    /// As large as fits, for a world that reaches `half_size` each way.
    pub fn new(half_size: Vec2) -> Self {
        let origin = Vec2::new(mq::screen_width(), mq::screen_height() - PANEL_HEIGHT) / 2.0;
        Self { origin, scale: ((origin - MARGIN) / half_size).min_element().max(0.1), half_size }
    }

    fn pixel(&self, point: Vec2) -> mq::Vec2 {
        (self.origin + point * self.scale).to_array().into()
    }

    /// Where the pointer is in the world.
    pub fn pointer(&self) -> Vec2 {
        (Vec2::from(mq::mouse_position()) - self.origin) / self.scale
    }

    /// A filled circle.
    pub fn disc(&self, centre: Vec2, radius: f32, colour: Color) {
        let centre = self.pixel(centre);
        mq::draw_poly(centre.x, centre.y, 32, radius * self.scale, 0.0, colour);
    }

    /// The outline of a circle.
    pub fn ring(&self, centre: Vec2, radius: f32, colour: Color) {
        let centre = self.pixel(centre);
        mq::draw_poly_lines(centre.x, centre.y, 48, radius * self.scale, 0.0, 2.0, colour);
    }

    /// A line that is `width` units wide.
    pub fn line(&self, from: Vec2, to: Vec2, width: f32, colour: Color) {
        let (from, to) = (self.pixel(from), self.pixel(to));
        mq::draw_line(from.x, from.y, to.x, to.y, width * self.scale, colour);
    }

    /// A filled, convex shape of four corners.
    pub fn quad(&self, corners: [Vec2; 4], colour: Color) {
        let [a, b, c, d] = corners.map(|corner| self.pixel(corner));
        mq::draw_triangle(a, b, c, colour);
        mq::draw_triangle(a, c, d, colour);
    }

    /// A filled rectangle.
    pub fn rectangle(&self, centre: Vec2, half_size: Vec2, colour: Color) {
        self.line(
            centre - Vec2::X * half_size.x,
            centre + Vec2::X * half_size.x,
            2.0 * half_size.y,
            colour,
        );
    }

    /// Paints over whatever was drawn outside the world.
    pub fn trim(&self, colour: Color) {
        let far = Vec2::splat(1000.0);
        for side in [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y] {
            self.rectangle(side * (self.half_size + far), far, colour);
        }
    }

    /// Text, centred on a point.
    pub fn label(&self, text: &str, centre: Vec2, pixels: u16, colour: Color) {
        let (centre, width) = (self.pixel(centre), mq::measure_text(text, None, pixels, 1.0).width);
        mq::draw_text(
            text,
            (centre.x - width / 2.0).round(),
            centre.y.round(),
            pixels.into(),
            colour,
        );
    }

    /// Lines of text in the middle of the panel.
    pub fn captions(&self, lines: &[&str]) {
        for (row, line) in lines.iter().enumerate() {
            mq::draw_text(
                line,
                330.0,
                mq::screen_height() - 110.0 + 16.0 * row as f32,
                16.0,
                mq::GRAY,
            );
        }
    }
}
