//! A player's window.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use macroquad::prelude::*;
use netrole::{Client, Disconnect};

use crate::Game;
use crate::net_graph::NetGraph;

/// macroquad draws through X11 wherever there is a choice.
pub fn has_display() -> bool {
    cfg!(any(windows, target_os = "macos"))
        || std::env::var_os("DISPLAY").is_some_and(|name| !name.is_empty())
}

pub fn explain(reason: &Disconnect) -> String {
    let needs_pin = reason.message().contains("certificate");
    format!(
        "{reason}{}",
        if needs_pin {
            "; a self-signed server needs the --fingerprint that it printed"
        } else {
            ""
        }
    )
}

async fn frames<G: Game>(mut client: Client, limit: Option<Duration>) -> Option<Disconnect> {
    let (mut screen, mut graph) = (G::Screen::default(), NetGraph::default());
    let (start, mut last) = (Instant::now(), Instant::now());
    // The client must be dropped before the process ends, in order to say that it left.
    prevent_quit();
    while !is_quit_requested()
        && !is_key_pressed(KeyCode::Escape)
        && limit.is_none_or(|limit| last - start < limit)
    {
        let now = Instant::now();
        let dt = now - std::mem::replace(&mut last, now);
        client.update(dt);
        if let Some(reason) = client.disconnect_reason() {
            return Some(reason.clone());
        }
        clear_background(Color::from_hex(0x10131a));
        G::frame(&mut screen, &mut client);
        for (row, line) in G::score(&client).iter().enumerate() {
            draw_text(line, 16.0, screen_height() - 110.0 + 16.0 * row as f32, 16.0, LIGHTGRAY);
        }
        graph.draw(&client, dt);
        next_frame().await;
    }
    None
}

pub fn play<G: Game>(client: Client, limit: Option<Duration>) -> Result<String> {
    let config = Conf {
        window_title: G::NAME.to_owned(),
        window_width: 1100,
        window_height: 780,
        ..Conf::default()
    };
    let ending = Rc::new(Cell::new(None));
    let noted = Rc::clone(&ending);
    let open = || {
        macroquad::Window::from_config(config, async move {
            noted.set(frames::<G>(client, limit).await)
        })
    };
    // A display that cannot be opened is a panic in macroquad.
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(open))
        .map_err(|_| anyhow!("the window failed; --headless needs none"))?;
    ending.take().map_or(Ok(String::new()), |reason| Err(anyhow!(explain(&reason))))
}
