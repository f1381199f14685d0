//! `chat join`.

use std::time::Instant;

use netrole::Options;
use netrole::prelude::*;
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
    Ok(Client::new(
        &schema(),
        ClientConfig::default().options(options),
        netrole_quic::connect(address, trust)?,
    ))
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
            let needs_pin = !is_pinned && reason.message().contains("certificate");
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
        terminal.draw(&guest::status(&client))?;
    }
}
