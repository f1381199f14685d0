//! Reads the keyboard and mouse, and draws.

use arcade::Canvas;
use glam::{Vec2, vec2};
use macroquad::color::*;
use macroquad::input::{KeyCode, MouseButton, is_key_pressed, is_mouse_button_pressed};
use netrole::prelude::*;

use crate::rules::*;
use crate::session::{Stick, eye, own_survivor};

const HALF_VIEW: Vec2 = vec2(17.0, 10.0);
const HALF_CELL: Vec2 = Vec2::splat(0.5);

pub fn frame(client: &mut Client) {
    let (canvas, eye) = (Canvas::new(HALF_VIEW), eye(client));
    let reach = canvas.pointer().clamp_length_max(REACH - 0.5);
    read_input(client, eye + reach);
    draw_ground(client, &canvas, eye);
    draw_actors(client, &canvas, eye);
    canvas.rectangle(middle_of_cell(eye + reach) - eye, HALF_CELL, WHITE.with_alpha(0.25));
    canvas.trim(Color::from_hex(0x10131a));
    canvas.captions(&[
        "WASD: walk or paddle",
        "left button: chop, mine, dig or hunt",
        "right button: wall (2 wood)",
        "C: chest (3 stone)   E: use a chest",
        "R: board or land   F: eat",
        "Esc: leave",
    ]);
}

fn read_input(client: &mut Client, target: Vec2) {
    client.insert_resource(Stick(arcade::pressed_direction()));
    let Some(me) = own_survivor(client) else { return };
    let act = |me: &mut Survivor, cx: &mut Cx<Survivor>| {
        if is_mouse_button_pressed(MouseButton::Left) {
            me.strike(cx, target);
        } else if is_mouse_button_pressed(MouseButton::Right) {
            me.build(cx, Building::Wall, target);
        } else if is_key_pressed(KeyCode::C) {
            me.build(cx, Building::Chest, target);
        } else if is_key_pressed(KeyCode::E) {
            me.use_chest(cx);
        } else if is_key_pressed(KeyCode::R) {
            me.board_or_land(cx);
        } else if is_key_pressed(KeyCode::F) {
            me.eat(cx);
        }
    };
    client.with(me, act).expect("it was just found");
}

fn draw_ground(client: &Client, canvas: &Canvas, eye: Vec2) {
    for (_, chunk) in client.iter::<Chunk>() {
        for (cell, tile) in Chunk::cells(chunk.corner()).zip(&chunk.tiles) {
            let centre = cell.as_vec2() + HALF_CELL - eye;
            if centre.abs().cmpgt(HALF_VIEW + 1.0).any() {
                continue;
            }
            let floor = match tile {
                Tile::Water => 0x2b5d8a,
                Tile::Sand => 0xc9b77d,
                Tile::Grass | Tile::Tree | Tile::Rock => 0x4f7d3a,
            };
            // A faint chequer shows the cells, and that the player moves.
            let shade = if (cell.x + cell.y) % 2 == 0 { 0x030303 } else { 0 };
            canvas.rectangle(centre, HALF_CELL, Color::from_hex(floor - shade));
            match tile {
                Tile::Tree => canvas.disc(centre, 0.48, Color::from_hex(0x1f4a22)),
                Tile::Rock => canvas.disc(centre, 0.42, GRAY),
                _ => {}
            }
        }
    }
}

fn draw_actors(client: &Client, canvas: &Canvas, eye: Vec2) {
    let drawn = |id: AnyId| {
        client.view_location::<Vec2>(id).or(client.location_of(id)).unwrap_or_default() - eye
    };
    for (id, _) in client.iter::<Raft>() {
        for log in [-0.75, -0.25, 0.25, 0.75] {
            let centre = drawn(id.any()) + Vec2::Y * log * Raft::RADIUS;
            canvas.rectangle(centre, vec2(1.0, 0.22) * Raft::RADIUS, BROWN);
        }
    }
    for (_, wall) in client.iter::<Wall>() {
        canvas.rectangle(wall.position - eye, HALF_CELL, DARKBROWN);
        canvas.rectangle(wall.position - eye, HALF_CELL * 0.7, BROWN);
    }
    for (_, chest) in client.iter::<Chest>() {
        canvas.rectangle(chest.position - eye, vec2(0.4, 0.3), GOLD);
        if chest.position.distance(eye) < REACH {
            canvas.label(
                &chest.items.to_string(),
                chest.position - eye - Vec2::Y * 0.6,
                16,
                YELLOW,
            );
        }
    }
    for (id, boar) in client.iter::<Boar>() {
        let centre = drawn(id.any());
        canvas.disc(centre, Boar::RADIUS, MAROON);
        if boar.mood == Mood::Asleep {
            canvas.label("zzz", centre - Vec2::Y * 0.6, 16, WHITE);
        }
    }
    for (id, survivor) in client.iter::<Survivor>() {
        let (centre, colour) =
            (drawn(id.any()), if survivor.is_awake { WHITE } else { LIGHTGRAY.with_alpha(0.5) });
        canvas.disc(centre, Survivor::RADIUS, colour);
        canvas.label(&survivor.name, centre - Vec2::Y * 0.6, 16, colour);
    }
}
