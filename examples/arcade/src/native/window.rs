//! A player's window.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use macroquad::prelude::*;
use netrole::replay::Playback;
use netrole::{Client, Disconnect};

use super::dial::explain;
use super::{replay, signals};
use crate::net_graph::NetGraph;
use crate::{Game, view};

/// No window could be opened.
#[derive(Debug)]
pub struct NoDisplay;

impl Display for NoDisplay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no display")
    }
}

/// What a window shows.
pub enum Source {
    Live(Box<Client>),
    Replay(Box<Playback>),
}

impl Source {
    fn update(&mut self, dt: Duration) -> &mut Client {
        match self {
            Self::Live(client) => {
                client.update(dt);
                client
            }
            Self::Replay(playback) => {
                replay::read_keys(playback);
                playback.update(dt);
                playback.client_mut()
            }
        }
    }
}

async fn frames<G: Game>(mut source: Source, limit: Option<Duration>) -> Option<Disconnect> {
    let (mut screen, mut graph) = (G::Screen::default(), NetGraph::default());
    let (start, mut last) = (Instant::now(), Instant::now());
    // The client must be dropped before the process ends, in order to say that it left.
    prevent_quit();
    while !is_quit_requested()
        && !is_key_pressed(KeyCode::Escape)
        && signals::count() == 0
        && limit.is_none_or(|limit| last - start < limit)
    {
        let now = Instant::now();
        let dt = now - std::mem::replace(&mut last, now);
        let client = source.update(dt);
        if let Some(reason) = client.disconnect_reason() {
            return Some(reason.clone());
        }
        view::draw::<G>(&mut screen, client);
        match &source {
            Source::Live(client) => graph.draw(client, dt),
            Source::Replay(playback) => replay::draw_controls(playback),
        }
        next_frame().await;
    }
    None
}

pub fn play<G: Game>(source: Source, limit: Option<Duration>) -> Result<String> {
    let config = Conf {
        window_title: G::NAME.to_owned(),
        window_width: 1100,
        window_height: 780,
        ..Conf::default()
    };
    // macroquad says that it cannot open a window by a panic, which until then is not printed.
    let (has_opened, print_panic) = (Arc::new(AtomicBool::new(false)), std::panic::take_hook());
    let (opened, main_thread) = (Arc::clone(&has_opened), std::thread::current().id());
    std::panic::set_hook(Box::new(move |panic| {
        if opened.load(Ordering::Relaxed) || std::thread::current().id() != main_thread {
            print_panic(panic);
        }
    }));
    let ending = Rc::new(Cell::new(None));
    let (noted, opened) = (Rc::clone(&ending), Arc::clone(&has_opened));
    let game = async move {
        opened.store(true, Ordering::Relaxed);
        noted.set(frames::<G>(source, limit).await);
    };
    let outcome =
        std::panic::catch_unwind(AssertUnwindSafe(|| macroquad::Window::from_config(config, game)));
    ensure!(has_opened.swap(true, Ordering::Relaxed), NoDisplay);
    ensure!(outcome.is_ok(), "the game crashed");
    ending.take().map_or(Ok(String::new()), |reason| Err(anyhow!(explain(&reason))))
}
