//! The corner of the window that shows how the connection is doing.

use std::collections::VecDeque;
use std::time::Duration;

use macroquad::prelude::*;
use netrole::Client;

const COLUMN: Duration = Duration::from_millis(100);
const COLUMNS: usize = 100;
const COLUMNS_PER_SECOND: usize = 10;
const SIZE: Vec2 = vec2(400.0, 60.0);

/// Running totals at the end of one column.
#[derive(Clone, Copy)]
struct Totals {
    down: u64,
    up: u64,
    corrections: u64,
}

#[derive(Default)]
pub struct NetGraph {
    history: VecDeque<Totals>,
    since_column: Duration,
}

impl NetGraph {
    pub fn draw(&mut self, client: &Client, dt: Duration) {
        let (link, corrections) = (client.stats(), client.prediction_stats().corrections);
        let now = Totals { down: link.bytes_received, up: link.bytes_sent, corrections };
        self.since_column = (self.since_column + dt).min(COLUMN * COLUMNS as u32);
        while let Some(rest) = self.since_column.checked_sub(COLUMN) {
            self.since_column = rest;
            self.history.push_back(now);
        }
        self.history.drain(..self.history.len().saturating_sub(COLUMNS + 1));

        let corner = vec2(screen_width() - SIZE.x - 16.0, screen_height() - SIZE.y - 12.0);
        draw_rectangle(corner.x, corner.y, SIZE.x, SIZE.y, Color::from_hex(0x1b202b));
        let history = self.history.make_contiguous();
        let most = history
            .windows(2)
            .map(|pair| (pair[1].down - pair[0].down).max(pair[1].up - pair[0].up));
        let (most, width) = (most.max().unwrap_or_default().max(1) as f32, SIZE.x / COLUMNS as f32);
        for (column, pair) in history.windows(2).enumerate() {
            let x = corner.x + column as f32 * width;
            for (bytes, x, colour) in [
                (pair[1].down - pair[0].down, x, SKYBLUE),
                (pair[1].up - pair[0].up, x + width / 2.0, GOLD),
            ] {
                let height = SIZE.y * bytes as f32 / most;
                draw_rectangle(x, corner.y + SIZE.y - height, width / 2.0, height, colour);
            }
            if pair[1].corrections > pair[0].corrections {
                draw_rectangle(x, corner.y, width, 8.0, RED);
            }
        }
        let (first, last) = (
            history.iter().nth_back(COLUMNS_PER_SECOND).unwrap_or(&now),
            history.last().unwrap_or(&now),
        );
        let (ping, jitter) = (link.ping.as_millis(), link.jitter.as_millis());
        let state = match client.is_connected() {
            true if client.is_resuming() => "reconnecting".to_owned(),
            true => format!("ping {ping} ms   jitter {jitter} ms   loss {:.0}%", link.loss * 100.0),
            false if client.disconnect_reason().is_some() => "disconnected".to_owned(),
            false => "connecting".to_owned(),
        };
        draw_text(format!("{:?}", link.path), corner.x, corner.y - 42.0, 16.0, GRAY);
        draw_text(&state, corner.x, corner.y - 26.0, 16.0, LIGHTGRAY);
        for (text, x, colour) in [
            (format!("down {} B/s", last.down.saturating_sub(first.down)), 0.0, SKYBLUE),
            (format!("up {} B/s", last.up.saturating_sub(first.up)), 135.0, GOLD),
            (format!("corrections {corrections}"), 260.0, RED),
        ] {
            draw_text(&text, corner.x + x, corner.y - 8.0, 16.0, colour);
        }
    }
}
