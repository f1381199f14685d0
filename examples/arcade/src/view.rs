//! What a window and a web page both draw.

use macroquad::prelude::*;
use netrole::Client;

use crate::Game;

/// Reads the player's input, and draws the game and its score.
pub fn draw<G: Game>(screen: &mut G::Screen, client: &mut Client) {
    clear_background(Color::from_hex(0x10131a));
    G::frame(screen, client);
    for (row, line) in G::score(client).iter().enumerate() {
        draw_text(line, 16.0, screen_height() - 110.0 + 16.0 * row as f32, 16.0, LIGHTGRAY);
    }
}
