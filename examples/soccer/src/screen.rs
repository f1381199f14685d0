//! Reads the keyboard, and draws.

use arcade::Canvas;
use glam::{Vec2, Vec3, vec2};
use macroquad::color::*;
use macroquad::input::{KeyCode, is_key_down, is_key_pressed};
use netrole::prelude::*;

use crate::physics::{BALL_RADIUS, HALF_KART, HALF_PITCH};
use crate::rules::*;
use crate::session::own;

const TEAMS: [Color; 2] = [Color::from_hex(0xff5a4f), Color::from_hex(0x58b0ff)];
const CHALK: Color = Color::new(1.0, 1.0, 1.0, 0.5);

#[derive(Default)]
pub struct Screen {
    simulates_ball: bool,
    /// A press counts until a tick has seen it, however short it was.
    kicked_in: Option<u64>,
}

impl Screen {
    pub fn frame(&mut self, client: &mut Client) {
        self.read_input(client);
        let canvas = Canvas::new(HALF_PITCH);
        draw_pitch(&canvas);
        for view in client.iter::<Kart>().filter_map(|(id, _)| client.view(id)) {
            let (centre, ahead) =
                (view.body.position.truncate(), (view.body.rotation * Vec3::X).truncate());
            canvas.line(
                centre - ahead * HALF_KART.x,
                centre + ahead * HALF_KART.x,
                2.0 * HALF_KART.y,
                GOLD,
            );
            canvas.line(
                centre + ahead * 0.75,
                centre + ahead * HALF_KART.x,
                2.0 * HALF_KART.y,
                DARKGRAY,
            );
        }
        for (id, footballer) in client.iter::<Footballer>() {
            let Some((view, place)) = client.view(id).zip(client.view_location::<Vec2>(id)) else {
                continue;
            };
            canvas.disc(place, RADIUS, TEAMS[usize::from(footballer.is_blue)]);
            canvas.disc(place + Vec2::from_angle(view.facing) * 0.3, 0.12, BLACK);
            canvas.label(&footballer.name, place - Vec2::Y * 0.8, 16, WHITE);
            if client.owner_of(id).is_some() {
                canvas.ring(place, RADIUS, WHITE);
            }
        }
        for (id, _) in client.iter::<Ball>() {
            let Some((view, place)) = client.view(id).zip(client.view_location::<Vec3>(id)) else {
                continue;
            };
            draw_ball(&canvas, place, view.body.rotation);
        }
        let mode = if self.simulates_ball {
            "Tab: the ball is simulated here"
        } else {
            "Tab: the ball is interpolated"
        };
        canvas.captions(&[
            "WASD: run or drive",
            "Space: kick",
            "E: get into or out of the kart",
            mode,
            "Esc: leave",
        ]);
    }

    fn read_input(&mut self, client: &mut Client) {
        self.simulates_ball ^= is_key_pressed(KeyCode::Tab);
        client.insert_resource(SimulatesBall(self.simulates_ball));
        if is_key_down(KeyCode::Space) || is_key_pressed(KeyCode::Space) {
            self.kicked_in = Some(client.tick());
        }
        client.insert_resource(Input {
            stick: arcade::pressed_direction(),
            kicks: self.kicked_in == Some(client.tick()),
        });
        if let Some(me) = own(client).filter(|_| is_key_pressed(KeyCode::E)) {
            client.with(me, Footballer::get_in_or_out).expect("it was just found");
        }
    }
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
            Vec2::X * side * (HALF_PITCH.x - BALL_RADIUS / 2.0),
            vec2(BALL_RADIUS / 2.0, HALF_GOAL),
            colour,
        );
    }
    canvas.trim(Color::from_hex(0x10131a));
}

/// Height shows as the gap to its shadow, and spin as its patches.
fn draw_ball(canvas: &Canvas, place: Vec3, rotation: glam::Quat) {
    canvas.disc(place.truncate(), BALL_RADIUS, BLACK.with_alpha(0.3));
    let centre = place.truncate() - Vec2::Y * (place.z - BALL_RADIUS) * 0.7;
    canvas.disc(centre, BALL_RADIUS, WHITE);
    for patch in Vec3::AXES
        .into_iter()
        .flat_map(|axis| [rotation * axis, rotation * -axis])
        .filter(|patch| patch.z > 0.2)
    {
        canvas.disc(centre + patch.truncate() * BALL_RADIUS * 0.75, 0.08, BLACK);
    }
}
