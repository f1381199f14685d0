//! Reads the keyboard, and draws.

use std::f32::consts::TAU;

use arcade::Canvas;
use glam::{Quat, Vec2, Vec3, vec2};
use macroquad::color::*;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed};
use netrole::prelude::*;

use crate::rules::*;
use crate::session::own;

const TEAMS: [Color; 2] = [Color::from_hex(0xff5a4f), Color::from_hex(0x58b0ff)];
const CHALK: Color = Color::new(1.0, 1.0, 1.0, 0.5);

#[derive(Default)]
pub struct Screen {
    /// A press counts until a tick has seen it, however short it was.
    kicked_in: Option<u64>,
}

impl Screen {
    pub fn frame(&mut self, client: &mut Client) {
        self.read_input(client);
        let canvas = Canvas::new(HALF_PITCH);
        draw_pitch(&canvas);
        for (_, centre, ahead) in poses::<Turntable>(client) {
            draw_turntable(&canvas, centre, ahead);
        }
        for (_, centre, ahead) in poses::<Kart>(client) {
            draw_kart(&canvas, centre, ahead);
        }
        for (id, place, ahead) in poses::<Footballer>(client) {
            let Some(footballer) = client.get(id) else { continue };
            canvas.disc(place, Footballer::RADIUS, TEAMS[usize::from(footballer.is_blue)]);
            canvas.disc(place + ahead * 0.3, 0.12, BLACK);
            canvas.label(&footballer.name, place - Vec2::Y * 0.8, 16, WHITE);
            if client.owner_of(id).is_some() {
                canvas.ring(place, Footballer::RADIUS, WHITE);
            }
        }
        for view in client.iter::<Ball>().filter_map(|(id, _)| client.view(id)) {
            draw_ball(&canvas, view.body.position, view.body.rotation);
        }
        draw_captions(&canvas, client);
    }

    fn read_input(&mut self, client: &mut Client) {
        if is_key_down(KeyCode::Space) || is_key_pressed(KeyCode::Space) {
            self.kicked_in = Some(client.tick());
        }
        client.insert_resource(Input {
            stick: arcade::pressed_direction(),
            kicks: self.kicked_in == Some(client.tick()),
        });
        let Some(me) = own::<Footballer>(client) else { return };
        let ask = |me: &mut Footballer, cx: &mut Cx<Footballer>| {
            if is_key_pressed(KeyCode::E) {
                me.get_in_or_out(cx);
            }
            if is_key_pressed(KeyCode::P) {
                me.ask_for_pause(cx, !cx.is_paused());
            }
        };
        client.with(me, ask).expect("it was just found");
    }
}

/// Where to draw each actor of a type, and which way it points. Both include its base.
fn poses<A: Actor>(client: &Client) -> impl Iterator<Item = (Id<A>, Vec2, Vec2)> {
    client.iter().filter_map(|(id, _)| {
        Some((id, client.view_location(id)?, Vec2::from_angle(client.view_rotation(id)?)))
    })
}

fn draw_captions(canvas: &Canvas, client: &Client) {
    let stats = client.prediction_stats();
    let last = client.explain_rollback().map(ToString::to_string).unwrap_or_default();
    canvas.captions(&[
        // A body's values would not fit in the line.
        &if last.len() > 100 { format!("{last:.100}..") } else { last },
        &format!("{} rollbacks, {} ticks run again", stats.rollbacks, stats.replayed_ticks),
        "",
        "WASD: run or drive   Space: kick",
        "E: get into or out of a kart",
        "P: pause   Esc: leave",
    ]);
    if client.is_paused() {
        canvas.rectangle(Vec2::ZERO, HALF_PITCH, BLACK.with_alpha(0.4));
        canvas.label("Paused for everybody. P resumes.", Vec2::NEG_Y * 5.0, 32, WHITE);
    }
}

/// Its spokes show it turning.
fn draw_turntable(canvas: &Canvas, centre: Vec2, ahead: Vec2) {
    canvas.disc(centre, Turntable::RADIUS, Color::from_hex(0x4a4f5c));
    for spoke in 0..6u8 {
        let out = Vec2::from_angle(f32::from(spoke) * TAU / 6.0).rotate(ahead);
        let colour = if spoke == 0 { ORANGE } else { GRAY };
        canvas.line(centre, centre + out * Turntable::RADIUS, 0.2, colour);
    }
    canvas.disc(centre, 0.3, LIGHTGRAY);
    canvas.ring(centre, Turntable::RADIUS, LIGHTGRAY);
}

fn draw_kart(canvas: &Canvas, centre: Vec2, ahead: Vec2) {
    let (nose, width) = (ahead * Kart::HALF_SIZE.x, 2.0 * Kart::HALF_SIZE.y);
    canvas.line(centre - nose, centre + nose, width, Color::from_hex(0x8a5cd6));
    canvas.line(centre + nose * 0.7, centre + nose, width, GOLD);
}

fn draw_pitch(canvas: &Canvas) {
    for stripe in 0..10u8 {
        let (half_size, colour) =
            (HALF_PITCH / vec2(10.0, 1.0), [0x2c7a3d, 0x287038][usize::from(stripe % 2)]);
        canvas.rectangle(
            Vec2::X * half_size.x * (2.0 * f32::from(stripe) - 9.0),
            half_size,
            Color::from_hex(colour),
        );
    }
    canvas.rectangle(Vec2::ZERO, vec2(0.04, HALF_PITCH.y), CHALK);
    canvas.ring(Vec2::ZERO, 3.5, CHALK);
    for (side, colour) in [-1.0, 1.0].into_iter().zip(TEAMS) {
        canvas.ring(Vec2::X * side * HALF_PITCH.x, 6.0, CHALK);
        canvas.rectangle(
            Vec2::X * side * (HALF_PITCH.x - Ball::RADIUS),
            vec2(Ball::RADIUS, HALF_GOAL),
            colour,
        );
    }
    canvas.trim(Color::from_hex(0x10131a));
}

/// Height shows as the gap to its shadow, and spin as its patches.
fn draw_ball(canvas: &Canvas, place: Vec3, rotation: Quat) {
    canvas.disc(place.truncate(), Ball::RADIUS, BLACK.with_alpha(0.3));
    let centre = place.truncate() - Vec2::Y * (place.z - Ball::RADIUS) * 0.7;
    canvas.disc(centre, Ball::RADIUS, WHITE);
    for patch in Vec3::AXES
        .into_iter()
        .flat_map(|axis| [rotation * axis, rotation * -axis])
        .filter(|patch| patch.z > 0.2)
    {
        canvas.disc(centre + patch.truncate() * Ball::RADIUS * 0.75, 0.08, BLACK);
    }
}
