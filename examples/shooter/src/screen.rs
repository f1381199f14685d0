//! Reads the keyboard and mouse, and draws.

use arcade::Canvas;
use glam::{Vec2, vec2};
use macroquad::color::*;
use macroquad::input::{MouseButton, is_mouse_button_down, is_mouse_button_pressed};
use netrole::prelude::*;

use crate::arena;
use crate::rules::*;
use crate::session::own_pawn;

const COLOURS: [Color; 8] = [LIME, SKYBLUE, ORANGE, PINK, YELLOW, VIOLET, BEIGE, GREEN];
const EFFECT_SECONDS: f32 = 0.3;

/// What a player's window keeps between frames.
#[derive(Default)]
pub struct Screen {
    /// Each with its age in seconds.
    effects: Vec<(Effect, f32)>,
    /// Where the player's pawn was last drawn. A replay of the whole game has none, and hides nothing.
    eye: Option<Vec2>,
    /// A click counts until a tick has seen it, however short it was.
    click: (Trigger, u64),
}

impl Screen {
    pub fn frame(&mut self, client: &mut Client) {
        let canvas = Canvas::new(arena::HALF_SIZE);
        let me = own_pawn(client);
        self.eye = me.and_then(|me| client.view(me)).map(|view| view.position).or(self.eye);
        self.read_input(client, &canvas);

        draw_floor(&canvas, self.eye);
        draw_pickups(client, &canvas);
        self.draw_pawns(client, &canvas);
        for (id, rocket) in client.iter::<Rocket>() {
            let position = client.view(id).map_or(rocket.position, |view| view.position);
            canvas.line(position - rocket.velocity * 0.06, position, 0.15, ORANGE.with_alpha(0.5));
            canvas.disc(position, 0.2, WHITE);
        }
        self.draw_effects(client, &canvas);

        let status = match me.and_then(|me| client.get(me)) {
            Some(pawn) => format!(
                "health {}   bullets {}   rockets {}",
                pawn.health, pawn.bullets, pawn.rockets
            ),
            None if self.eye.is_none() => String::new(),
            None => "waiting to respawn".to_owned(),
        };
        canvas.label(&status, vec2(0.0, arena::HALF_SIZE.y - 0.4), 32, WHITE);
        canvas.captions(&[
            "WASD: move",
            "mouse: aim",
            "left button: rifle",
            "right button: rocket",
            "Esc: leave",
        ]);
    }

    fn read_input(&mut self, client: &mut Client, canvas: &Canvas) {
        let buttons =
            [(MouseButton::Right, Trigger::Launcher), (MouseButton::Left, Trigger::Rifle)];
        let held = buttons
            .into_iter()
            .find(|(button, _)| is_mouse_button_down(*button) || is_mouse_button_pressed(*button));
        self.click = held.map_or(self.click, |(_, trigger)| (trigger, client.tick()));
        let trigger = if self.click.1 == client.tick() { self.click.0 } else { Trigger::None };
        client.insert_resource(Input {
            stick: arcade::pressed_direction(),
            aim: (canvas.pointer() - self.eye.unwrap_or_default()).to_angle(),
            trigger,
        });
    }

    fn draw_pawns(&self, client: &Client, canvas: &Canvas) {
        for (id, pawn) in client.iter::<Pawn>() {
            let Some(view) = client.view(id) else { continue };
            // The server sends a pawn a little before it comes into sight.
            let edges = [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y]
                .map(|side| view.position + side * RADIUS * 0.9);
            if self
                .eye
                .is_some_and(|eye| !edges.into_iter().any(|edge| arena::is_in_sight(eye, edge)))
            {
                continue;
            }
            let player = pawn.player.and_then(|player| client.get(player));
            let colour =
                player.map_or(GRAY, |player| COLOURS[usize::from(player.colour) % COLOURS.len()]);
            if pawn.health == 0 {
                let faded =
                    colour.with_alpha(0.7 * (1.0 - pawn.seconds_dead / CORPSE_TIME.as_secs_f32()));
                for arm in [vec2(0.4, 0.4), vec2(0.4, -0.4)] {
                    canvas.line(view.position - arm, view.position + arm, 0.2, faded);
                }
                continue;
            }
            canvas.line(
                view.position,
                view.position + Vec2::from_angle(view.aim) * 0.9,
                0.2,
                LIGHTGRAY,
            );
            canvas.disc(view.position, RADIUS, colour);
            if client.owner_of(id).is_some() {
                canvas.ring(view.position, RADIUS, WHITE);
            }
            let health = f32::from(pawn.health) / f32::from(FULL_HEALTH);
            canvas.rectangle(view.position - Vec2::Y * 0.8, vec2(0.6 * health, 0.07), colour);
            canvas.label(
                player.map_or("", |player| &player.name),
                view.position - Vec2::Y * 1.05,
                16,
                colour,
            );
        }
    }

    fn draw_effects(&mut self, client: &mut Client, canvas: &Canvas) {
        self.effects.retain_mut(|(_, age)| {
            *age += macroquad::time::get_frame_time();
            *age < EFFECT_SECONDS
        });
        self.effects.extend(client.drain_events().map(|effect| (effect, 0.0)));
        for (effect, age) in &self.effects {
            let left = 1.0 - age / EFFECT_SECONDS;
            match *effect {
                Effect::Tracer { from, to } => canvas.line(from, to, 0.08, YELLOW.with_alpha(left)),
                Effect::Blast(centre) => canvas.disc(
                    centre,
                    BLAST_RADIUS * (1.0 - 0.6 * left),
                    ORANGE.with_alpha(0.7 * left),
                ),
                Effect::Hit => canvas.ring(canvas.pointer(), 0.4, RED.with_alpha(left)),
                Effect::Hurt => {
                    canvas.rectangle(Vec2::ZERO, arena::HALF_SIZE, RED.with_alpha(0.12 * left))
                }
            }
        }
    }
}

/// The floor, the shadows that walls cast from `eye`, and the walls.
fn draw_floor(canvas: &Canvas, eye: Option<Vec2>) {
    canvas.rectangle(Vec2::ZERO, arena::HALF_SIZE, Color::from_hex(0x323a4a));
    for (eye, (centre, half_size)) in arena::WALLS.into_iter().filter_map(|wall| Some((eye?, wall)))
    {
        let corners = [vec2(-1.0, -1.0), vec2(1.0, -1.0), vec2(1.0, 1.0), vec2(-1.0, 1.0)]
            .map(|side| centre + side * half_size);
        for (a, b) in corners.into_iter().zip(corners.into_iter().cycle().skip(1)) {
            let far = |corner: Vec2| corner + (corner - eye).normalize_or_zero() * 500.0;
            canvas.quad([a, b, far(b), far(a)], Color::from_hex(0x1b202b));
        }
    }
    canvas.trim(Color::from_hex(0x10131a));
    for (centre, half_size) in arena::WALLS {
        canvas.rectangle(centre, half_size, Color::from_hex(0x7785a0));
    }
}

fn draw_pickups(client: &Client, canvas: &Canvas) {
    for (_, pickup) in client.iter::<Pickup>() {
        let (letter, colour) = match pickup.goods {
            Goods::Health => ("+", GREEN),
            Goods::Bullets => ("B", GOLD),
            Goods::Rockets => ("R", ORANGE),
        };
        let colour = colour.with_alpha(if pickup.is_taken { 0.15 } else { 1.0 });
        canvas.ring(pickup.position, 0.4, colour);
        canvas.label(letter, pickup.position + Vec2::Y * 0.17, 16, colour);
    }
}
