//! What a window and a web page both draw.

use macroquad::prelude::*;
use netrole::{Client, ShutdownWarning};

use crate::Game;

/// The warning as one line that is safe to print.
pub fn describe(warning: ShutdownWarning) -> String {
    let message = warning.message.replace(char::is_control, " ");
    format!("The server stops in {:.0} s: {message}", warning.time_left.as_secs_f64().ceil())
}

/// Reads the player's input, and draws the game, its score and any warning.
pub fn draw<G: Game>(screen: &mut G::Screen, client: &mut Client) {
    clear_background(Color::from_hex(0x10131a));
    G::frame(screen, client);
    for (row, line) in G::score(client).iter().enumerate() {
        draw_text(line, 16.0, screen_height() - 110.0 + 16.0 * row as f32, 16.0, LIGHTGRAY);
    }
    if let Some(warning) = client.shutdown_warning() {
        draw_rectangle(0.0, 0.0, screen_width(), 36.0, MAROON);
        draw_text(describe(warning), 16.0, 25.0, 24.0, WHITE);
    }
}
