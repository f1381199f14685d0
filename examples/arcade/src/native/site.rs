//! Serves a game's web page, for development. A real site would use a real web server.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use netrole_quic::BrowserPins;
use tiny_http::{Header, Request, Response, Server};

use super::dial::reachable_at;
use crate::Game;

const PAGE: &str = include_str!("../../web/index.html");
const LOADER: &str = include_str!("../../web/load.js");
const SCRIPT: &str = "text/javascript";
/// What `build-web` makes.
const BUILT_FILES: [(&str, &str); 4] = [
    ("game_bg.wasm", "application/wasm"),
    ("game.js", SCRIPT),
    ("gl.js", SCRIPT),
    ("env.js", SCRIPT),
];

/// Where the page finds the game's server, on the page's own host.
#[derive(Clone, Copy, Debug)]
pub struct Ports {
    /// The UDP port.
    pub webtransport: u16,
    /// The TCP port.
    pub websocket: u16,
}

struct Content {
    page: String,
    pins: BrowserPins,
    /// Each with its media type.
    files: HashMap<&'static str, (&'static str, Arc<[u8]>)>,
}

impl Content {
    fn answer(&self, request: Request) {
        let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
        let (status, (media_type, body)) = match self.files.get(path) {
            Some(file) => (200, file.clone()),
            // Anew each time, since the certificates change.
            None if path.is_empty() => {
                let page = self.page.replace("{fingerprints}", &self.pins.to_string());
                (200, ("text/html", page.as_bytes().into()))
            }
            None => (404, ("text/plain", b"not found"[..].into())),
        };
        let headers = [("Content-Type", media_type), ("Cache-Control", "no-store")];
        let headers =
            headers.iter().filter_map(|(name, value)| Header::from_bytes(*name, *value).ok());
        let response =
            Response::new(status.into(), headers.collect(), &body[..], Some(body.len()), None);
        // It fails if the browser has gone.
        _ = request.respond(response);
    }
}

/// An HTTP server, until it is dropped.
pub struct Site {
    server: Arc<Server>,
    address: SocketAddr,
}

impl Site {
    /// Serves the page of `G` on `address`.
    ///
    /// # Errors
    ///
    /// If the game has not been built for the browser, or the address is in use.
    pub fn serve<G: Game>(address: SocketAddr, ports: Ports, pins: BrowserPins) -> Result<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/web").join(G::NAME);
        let mut files = HashMap::from([("load.js", (SCRIPT, LOADER.as_bytes().into()))]);
        for (name, media_type) in BUILT_FILES {
            let bytes = std::fs::read(folder.join(name)).with_context(|| {
                format!(
                    "the page needs {name}, which `cargo run -p build-web -- {}` makes",
                    G::NAME
                )
            })?;
            files.insert(name, (media_type, bytes.into()));
        }
        let page = PAGE
            .replace("{name}", G::NAME)
            .replace("{webtransport}", &ports.webtransport.to_string())
            .replace("{websocket}", &ports.websocket.to_string());
        let content = Arc::new(Content { page, pins, files });

        let server =
            Server::http(address).map_err(|error| anyhow!("cannot serve on {address}: {error}"))?;
        let address = server.server_addr().to_ip().unwrap_or(address);
        let server = Arc::new(server);
        let requests = Arc::clone(&server);
        std::thread::spawn(move || {
            for request in requests.incoming_requests() {
                // So that a slow download holds up no other.
                let content = Arc::clone(&content);
                std::thread::spawn(move || content.answer(request));
            }
        });
        Ok(Self { server, address })
    }

    /// What to open in a browser on this machine.
    pub fn url(&self) -> String {
        format!("http://{}/", reachable_at(self.address))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
