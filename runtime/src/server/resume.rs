//! Keeps the place of a client whose connection has failed, until it is back or its time is up.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::{ConnectionEvent, Server};
use crate::channel::{Channel, Claim, Token};
use crate::replication::Down;
use crate::schema::{ClientId, fingerprint};
use crate::transport::{Cause, Disconnect};
use crate::world::Error;

/// So many ended sessions can still tell their clients why.
const MAX_KEPT_ENDINGS: usize = 1024;

struct Session {
    token: Token,
    attempt: u64,
}

#[derive(Default)]
pub(crate) struct Sessions {
    resumable: BTreeMap<ClientId, Session>,
    /// How long each of those without a connection has left, and why it lost that.
    interrupted: BTreeMap<ClientId, (Duration, Disconnect)>,
    endings: VecDeque<(Token, Disconnect)>,
    /// In a simulation, which must send the same packets each time.
    pub(crate) seed: Option<u64>,
}

impl Sessions {
    pub(crate) fn is_anybody_interrupted(&self) -> bool {
        !self.interrupted.is_empty()
    }

    fn new_token(&self, client: ClientId) -> Option<Token> {
        let seeded = |seed: u64| {
            [0, 1].map(|half| {
                fingerprint(
                    [seed, client.0, half].map(u64::to_le_bytes).iter().map(|part| &part[..]),
                )
            })
        };
        self.seed.map(seeded).or_else(random_words).map(Token)
    }

    pub(super) fn end(&mut self, client: ClientId, reason: &Disconnect) {
        self.interrupted.remove(&client);
        let Some(Session { token, .. }) = self.resumable.remove(&client) else { return };
        if self.endings.len() == MAX_KEPT_ENDINGS {
            self.endings.pop_front();
        }
        let expired = || Disconnect::new(Cause::Expired, reason.message());
        self.endings.push_back((
            token,
            if reason.cause().is_accident() { expired() } else { reason.clone() },
        ));
    }
}

#[cfg(any(feature = "web", not(all(target_family = "wasm", target_os = "unknown"))))]
pub(super) fn random_words() -> Option<[u64; 2]> {
    Some([getrandom::u64().ok()?, getrandom::u64().ok()?])
}

/// Bare wasm has no random numbers, and a token that can be guessed is worse than no resuming.
#[cfg(all(not(feature = "web"), target_family = "wasm", target_os = "unknown"))]
pub(super) fn random_words() -> Option<[u64; 2]> {
    None
}

impl Server {
    /// Whether an admitted client has lost its connection, and may still resume.
    pub fn is_interrupted(&self, client: ClientId) -> bool {
        self.sessions.interrupted.contains_key(&client)
    }

    pub(super) fn offer_resuming(&mut self, client: ClientId) {
        let grace = self.config.resume_grace;
        if let (Ok(index), Some(token), false) =
            (self.world.index_of(client), self.sessions.new_token(client), grace.is_zero())
        {
            self.sender.send_message(index, &Down::Resumable { token, grace });
            self.sessions.resumable.insert(client, Session { token, attempt: 0 });
        }
    }

    /// Keeps the client's place if it may be back, and otherwise logs it out.
    pub(super) fn lose_connection(&mut self, client: ClientId, reason: Disconnect) {
        if client == ClientId::OBSERVER {
            self.dismiss_observer();
            return self.world.report(Error::Recording(reason.to_string()));
        }
        let may_return = reason.cause().is_accident()
            && self.sessions.resumable.contains_key(&client)
            && self.shutdown.is_none();
        match self.world.index_of(client) {
            Ok(index) if may_return => {
                self.sender.channel_mut(index).sever(&reason);
                self.sessions
                    .interrupted
                    .insert(client, (self.config.resume_grace, reason.clone()));
                self.world.replies_mut().interrupt(Some(client));
                self.note(ConnectionEvent::Interrupted(client, reason));
                self.ask_mode(|mode, server| mode.interrupted(server, client));
            }
            _ => self.log_out(client, reason),
        }
    }

    pub(super) fn expire_sessions(&mut self, dt: Duration) {
        let expired = self.sessions.interrupted.extract_if(.., |_, (left, _)| {
            *left = left.saturating_sub(dt);
            left.is_zero() || self.shutdown.is_some()
        });
        for (client, (_, reason)) in expired.collect::<Vec<_>>() {
            self.log_out(client, self.shutdown.clone().unwrap_or(reason));
        }
    }

    /// The client that a claim is for.
    pub(super) fn check_claim(
        &mut self,
        Claim { token, attempt }: Claim,
    ) -> Result<ClientId, Disconnect> {
        let Sessions { resumable, endings, .. } = &mut self.sessions;
        match resumable.iter_mut().find(|(_, session)| session.token == token) {
            Some((client, session)) if attempt > session.attempt => {
                session.attempt = attempt;
                Ok(*client)
            }
            Some(_) => Err(Disconnect::new(Cause::Transport, "a later connection has been made")),
            None => Err(match endings.iter().find(|(other, _)| *other == token) {
                Some((_, reason)) => reason.clone(),
                None => Disconnect::new(Cause::Expired, "the server does not know it"),
            }),
        }
    }

    pub(super) fn resume(&mut self, client: ClientId, claimant: Channel) {
        let Ok(index) = self.world.index_of(client) else { return };
        self.sender.resume(index, claimant);
        self.sessions.interrupted.remove(&client);
        let tick = self.world.tick();
        self.world.replies_mut().resume(Some(client), tick);
        self.note(ConnectionEvent::Resumed(client));
        self.ask_mode(|mode, server| mode.resumed(server, client));
    }
}
