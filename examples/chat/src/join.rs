//! `chat join`.

use std::path::PathBuf;
use std::time::Instant;

use example_settings::Settings;
use netrole::prelude::*;
use netrole::transport::{Connection, Fallback, Path};
use netrole::{Cause, Options};
use netrole_quic::{Fingerprint, Trust};

use crate::guest;
use crate::rules::schema;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// The server, as host:port or host:port?name=Ann?password=secret.
    #[arg(default_value = "127.0.0.1:7777")]
    address: String,
    /// What to be called.
    #[arg(long)]
    name: Option<String>,
    /// The server's password, if it has one.
    #[arg(long, env = "CHAT_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// The fingerprint that the server printed. Without it, the server needs a real certificate.
    #[arg(long)]
    fingerprint: Option<Fingerprint>,
    /// Believe any server. Whoever is on the path can read everything.
    #[arg(long, conflicts_with = "fingerprint")]
    dangerously_accept_any_certificate: bool,
    /// Where to connect without encryption, if QUIC gets no answer.
    #[arg(long, value_name = "ADDRESS")]
    unencrypted: Option<String>,
    /// A TOML file with the tables `[client]` and `[quic]`.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

fn connect(arguments: Arguments) -> anyhow::Result<Client> {
    let (address, mut options) = Options::split(&arguments.address);
    for (name, value) in [("name", arguments.name), ("password", arguments.password)] {
        options = value.into_iter().fold(options, |options, value| options.with(name, value));
    }
    anyhow::ensure!(options.get("name").is_some(), "say who you are, with --name");
    let trust = match arguments.fingerprint {
        Some(fingerprint) => Trust::Pinned(fingerprint),
        None if arguments.dangerously_accept_any_certificate => {
            Trust::DangerouslyAcceptAnyCertificate
        }
        None => Trust::SystemRoots,
    };
    let Settings { client, quic, .. } =
        Settings::load(ServerConfig::default(), arguments.config.as_deref())?;
    let address = address.to_owned();
    Client::resumable(
        &schema(),
        client.options(options),
        move || -> anyhow::Result<Box<dyn Connection>> {
            let first = quic.connect(&address, trust.clone())?;
            Ok(match arguments.unencrypted.clone() {
                Some(plain) => {
                    Box::new(Fallback::new(first, move || netrole_udp::connect_unencrypted(&plain)))
                }
                None => Box::new(first),
            })
        },
    )
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let is_pinned = arguments.fingerprint.is_some();
    let (mut client, mut terminal) = (connect(arguments)?, Terminal::open()?);
    terminal.print(guest::HELP)?;
    let (mut last, mut is_leaving) = (Instant::now(), false);
    loop {
        client.update(crate::next_frame(&mut last));
        client.drain_events().try_for_each(|line| terminal.print(&guest::render(&line)))?;
        if let Some(reason) = client.disconnect_reason() {
            let needs_pin = !is_pinned && reason.cause() == Cause::Untrusted;
            anyhow::bail!(
                "{reason}{}",
                if needs_pin { "; for a self-signed server, give --fingerprint" } else { "" }
            );
        }
        let me = guest::me(&client);
        if (is_leaving || terminal.has_ended) && (me.is_none() || client.is_flushed()) {
            return Ok(());
        }
        // A pipe's lines wait until there is somebody to say them.
        match (if me.is_some() || terminal.is_interactive() { terminal.read()? } else { None }, me)
        {
            (Some(input), _) if input.trim() == "/quit" => is_leaving = true,
            (Some(input), Some(me)) => guest::obey(&mut client, me, &input)
                .map_or(Ok(()), |answer| terminal.print(&answer))?,
            (Some(input), None) => {
                terminal.print(&format!("not sent, because there is no connection yet: {input}"))?
            }
            (None, _) => {}
        }
        if let Some(me) = me.and_then(|me| client.get_mut(me)) {
            me.is_typing = terminal.draft().starts_with(|first| first != '/');
        }
        let warning = match client.stats().path {
            _ if client.is_resuming() => "[reconnecting] ",
            Path::PlainUdp => "[unencrypted] ",
            _ => "",
        };
        terminal.draw(&format!("{warning}{}", guest::status(&client)))?;
    }
}
