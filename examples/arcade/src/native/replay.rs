//! Opens and steers a replay.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use macroquad::prelude::*;
use netrole::ClientConfig;
use netrole::replay::{Playback, Replay};

use crate::Game;

const SKIP: Duration = Duration::from_secs(5);

pub fn open<G: Game>(path: &Path, config: ClientConfig) -> Result<Playback> {
    let open = || -> Result<_> {
        let replay = Replay::open(std::fs::File::open(path)?)?;
        if replay.is_cut() {
            eprintln!("{}: {path:?} was cut short, and plays up to the cut", G::NAME);
        }
        Ok(replay.play(&G::schema(), config, G::prepare)?)
    };
    open().with_context(|| format!("cannot play {path:?}"))
}

/// Plays to the end without a window.
pub fn report<G: Game>(mut playback: Playback) -> Result<String> {
    while !playback.is_over() {
        playback.update(SKIP);
    }
    if let Some(reason) = playback.client().disconnect_reason() {
        bail!("{reason}");
    }
    let score =
        G::score(playback.client()).into_iter().map(|line| format!("{}\n", line.escape_debug()));
    Ok(format!("the replay lasts {:.1?}\n{}", playback.length(), score.collect::<String>()))
}

pub fn read_keys(playback: &mut Playback) {
    let (position, speed) = (playback.position(), playback.speed());
    match get_last_key_pressed() {
        Some(KeyCode::Space) => playback.set_paused(!playback.is_paused()),
        Some(KeyCode::Left) => playback.seek(position.saturating_sub(SKIP)),
        Some(KeyCode::Right) => playback.seek(position + SKIP),
        Some(KeyCode::Up) => playback.set_speed((speed * 2.0).min(16.0)),
        Some(KeyCode::Down) => playback.set_speed((speed / 2.0).max(0.125)),
        _ => {}
    }
}

/// A bar along the top.
pub fn draw_controls(playback: &Playback) {
    let [position, length] =
        [playback.position(), playback.length()].map(|time| time.as_secs_f32());
    let pace =
        if playback.is_paused() { "paused".to_owned() } else { format!("x{}", playback.speed()) };
    let text = format!(
        "{position:.1} of {length:.1} s, {pace}     Space: pause   Left, Right: seek   Up, Down: speed"
    );
    draw_rectangle(0.0, 0.0, screen_width() * position / length, 4.0, SKYBLUE);
    draw_text(&text, 16.0, 22.0, 16.0, WHITE);
}
