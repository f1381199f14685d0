//! A player in a web page. `web/index.html` is the page.

use std::cell::RefCell;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result};
use macroquad::prelude::{KeyCode, is_key_pressed, next_frame};
use netrole::prelude::*;
use netrole::transport::Fallback;
use netrole::{Cause, Options};
use netrole_web::{FrameClock, Trust, connect_websocket, connect_webtransport};
use wasm_bindgen::closure::Closure;

use crate::net_graph::NetGraph;
use crate::{Game, Rng, view};

/// A game's `main`. It returns at once, and the browser runs the frames.
pub fn run<G: Game>() -> ExitCode {
    macroquad::Window::new(G::NAME, async {
        if let Err(error) = play::<G>().await {
            show(&format!("The game cannot start: {error:#}"));
        }
        // macroquad would poll a finished future again.
        std::future::pending().await
    });
    ExitCode::SUCCESS
}

/// Sets the words over the game. They may be the server's, so they are set as text.
fn show(status: &str) {
    let element =
        web_sys::window().and_then(|window| window.document()?.get_element_by_id("status"));
    if let Some(element) =
        element.filter(|element| element.text_content().as_deref() != Some(status))
    {
        element.set_text_content(Some(status));
    }
}

fn status_of(client: &Client) -> String {
    let Some(reason) = client.disconnect_reason() else {
        return match (client.is_connected(), client.is_resuming()) {
            (false, _) => "Connecting…",
            (true, true) => "The connection was lost. Reconnecting…",
            (true, false) => "",
        }
        .to_owned();
    };
    match reason.cause() {
        Cause::Left => "You have left. Reload the page to play again.".to_owned(),
        Cause::Refused => format!("The server refused you: {}.", reason.message()),
        _ if client.id().is_none() => {
            format!("Could not join: {reason}. Reload the page to try again.")
        }
        _ => format!("Disconnected: {reason}. Reload the page to play again."),
    }
}

/// The page says where the server is, and its own address has the options, such as `?name=Ann`.
fn join<G: Game>() -> Option<Result<Client>> {
    let window = web_sys::window()?;
    let body = window.document()?.query_selector("body").ok()??;
    let host = window.location().hostname().ok()?;
    let webtransport = format!("https://{host}:{}", body.get_attribute("data-webtransport-port")?);
    let websocket = format!("ws://{host}:{}", body.get_attribute("data-websocket-port")?);
    let fingerprints = body.get_attribute("data-fingerprints")?;
    let dial = move || {
        let first = connect_webtransport(&webtransport, Trust::Pinned(fingerprints.parse()?))?;
        let websocket = websocket.clone();
        anyhow::Ok(Fallback::first(first).then(move || connect_websocket(&websocket)))
    };
    let (_, options) = Options::split(&window.location().search().ok()?);
    Some(Client::resumable(&G::schema(), ClientConfig::default().options(options), dial))
}

/// Defines `inspect()`, which gives the console and the browser tests what the client holds, as JSON.
fn allow_inspection<G: Game>(client: Rc<RefCell<Client>>) {
    let inspect = Closure::<dyn Fn() -> String>::new(move || {
        let client = client.borrow();
        serde_json::json!({ "link": client.stats(), "facts": G::facts(client.scene()) }).to_string()
    });
    _ = js_sys::Reflect::set(&js_sys::global(), &"inspect".into(), &inspect.into_js_value());
}

async fn play<G: Game>() -> Result<()> {
    let mut client = join::<G>().context("the page does not say where the server is")??;
    G::prepare(&mut client);
    let client = Rc::new(RefCell::new(client));
    allow_inspection::<G>(Rc::clone(&client));

    let (hidden, mut rng) = (Rc::clone(&client), Rng::new(0));
    let clock = FrameClock::new(move |dt| {
        let client = &mut *hidden.borrow_mut();
        // A resting bot lets go of the keys, and throws away the effects that nobody would see.
        G::think(client, &mut rng, true);
        client.update(dt);
        show(&status_of(client));
    })?;
    let (mut screen, mut graph) = (G::Screen::default(), NetGraph::default());
    loop {
        // In a block, so that the client is not borrowed between frames.
        {
            let (client, dt) = (&mut *client.borrow_mut(), clock.frame());
            if is_key_pressed(KeyCode::Escape) {
                client.disconnect();
            }
            client.update(dt);
            show(&status_of(client));
            view::draw::<G>(&mut screen, client);
            graph.draw(client, dt);
        }
        next_frame().await;
    }
}
