//! `chat serve`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use example_settings::Settings;
use netrole::prelude::*;
use netrole::{ConnectionEvent, Options};
use netrole_quic::Identity;

use crate::door::Door;
use crate::guest::{first_word, roster};
use crate::rules::{User, find_user, schema};
use crate::terminal::Terminal;

const HELP: &str = "commands: /who, /kick NAME [REASON], /quit";

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to listen; `[::]:7777` takes connections from other machines.
    #[arg(default_value = "127.0.0.1:7777")]
    address: String,
    /// What users must give to get in.
    #[arg(long, env = "CHAT_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// A PEM file with the certificate and key, which is made if missing. Without it, the
    /// fingerprint is new each time.
    #[arg(long, value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Also takes unencrypted connections, here. Whoever is on their path can read everything.
    #[arg(long, value_name = "ADDRESS")]
    unencrypted: Option<String>,
    /// A TOML file with the tables `[server]` and `[quic]`.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn server(config: ServerConfig, password: Option<&str>) -> Server {
    let mut server = Server::new(&schema(), config);
    let options =
        password.map_or(Options::new(), |password| Options::new().with("password", password));
    server.set_game_mode(Door::default(), &options);
    server
}

/// Acts on a line from the operator, and returns the answer.
pub fn obey(server: &mut Server, input: &str) -> String {
    match first_word(input.trim()) {
        ("/who", _) => roster(server.iter()),
        ("/kick", rest) if !rest.is_empty() => {
            let (name, reason) = first_word(rest);
            let client = find_user(server.iter(), name).and_then(|user| server.owner_of(user));
            let kicked = client.and_then(|client| server.kick(client, reason).ok());
            kicked.map_or(format!("nobody is called {name}"), |()| format!("kicking {name}"))
        }
        _ => HELP.to_owned(),
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let identity =
        arguments.identity.map_or_else(Identity::self_signed, Identity::load_or_create)?;
    let settings = Settings::load(ServerConfig::default(), arguments.config.as_deref())?;
    let listener = settings.quic.listen(&arguments.address, &identity)?;
    let plain = arguments.unencrypted.map(netrole_udp::listen_unencrypted).transpose()?;
    let (address, mut terminal) = (listener.local_address(), Terminal::open()?);
    let shown = if address.ip().is_unspecified() {
        format!("HOST:{}", address.port())
    } else {
        address.to_string()
    };
    terminal.print(&format!("listening on {address}; join with:"))?;
    terminal.print(&format!(
        "cargo run -p chat -- join {shown} --fingerprint {} --name Ann",
        listener.fingerprint()
    ))?;
    terminal.print(HELP)?;
    let mut server = server(settings.server, arguments.password.as_deref());
    server.listen(listener);
    plain.into_iter().for_each(|plain| server.listen(plain));

    let (mut last, mut names) = (Instant::now(), BTreeMap::new());
    loop {
        server.update(crate::next_frame(&mut last));
        for event in server.drain_connection_events() {
            terminal.print(&match event {
                ConnectionEvent::Joined(client) => {
                    let user = server.owned_by::<User>(client).find_map(|id| server.get(id));
                    format!(
                        "{} joined",
                        names
                            .entry(client)
                            .or_insert(user.map_or(client.to_string(), |user| user.name.clone()))
                    )
                }
                ConnectionEvent::Left(client, reason) => {
                    format!("{} is gone: {reason}", names.remove(&client).unwrap_or_default())
                }
                ConnectionEvent::NotAdmitted(_, reason) => {
                    format!("somebody did not get in: {reason}")
                }
                _ => continue,
            })?;
        }
        match terminal.read()? {
            Some(input) if input.trim() == "/quit" => return Ok(()),
            Some(input) => terminal.print(&obey(&mut server, &input))?,
            None => terminal.draw(&roster(server.iter()))?,
        }
    }
}
