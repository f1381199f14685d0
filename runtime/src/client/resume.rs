//! Dials again when the connection fails, for as long as the server keeps the client's place.

use std::fmt::Display;
use std::time::Duration;

use super::{Client, ClientConfig};
use crate::channel::Claim;
use crate::transport::{Cause, Connection, Disconnect};
use crate::world::Schema;

/// Between a failed attempt and the next.
const PAUSE: Duration = Duration::from_millis(500);

type Dial = Box<dyn FnMut() -> Result<Box<dyn Connection>, String> + Send + Sync>;

/// Times are by the channel's age.
struct Outage {
    reason: Disconnect,
    /// Why the last attempt to resume failed.
    last_failure: Option<Disconnect>,
    began_at: Duration,
    /// `None` while an attempt is under way.
    next_dial: Option<Duration>,
}

pub(super) struct Redial {
    dial: Dial,
    attempts: u64,
    outage: Option<Outage>,
}

impl Client {
    /// Like [`Self::new`], with a client that dials again by itself when its connection fails.
    ///
    /// Within the server's `resume_grace` it carries on as after a long run of lost packets: with
    /// the same id and actors, and with no reliable call lost or repeated.
    ///
    /// # Errors
    ///
    /// If the first call of `dial` fails.
    pub fn resumable<C: Connection, E: Display>(
        schema: &Schema,
        config: ClientConfig,
        mut dial: impl FnMut() -> Result<C, E> + Send + Sync + 'static,
    ) -> Result<Self, E> {
        let first = Box::new(dial()?);
        let dial: Dial = Box::new(move || Ok(Box::new(dial().map_err(|error| error.to_string())?)));
        let redial = Redial { dial, attempts: 0, outage: None };
        Ok(Self::start(&schema.current(), config, first, Some(redial)))
    }

    /// Whether it has lost its connection and is trying for another. It still counts as connected,
    /// and reliable calls wait.
    pub fn is_resuming(&self) -> bool {
        self.ended.is_none() && self.redial.as_ref().is_some_and(|redial| redial.outage.is_some())
    }

    /// Starts or goes on with an outage, if the session can outlive the connection.
    pub(super) fn survive(&mut self, reason: Disconnect) -> Result<(), Disconnect> {
        // A server turns a connection away for its limits before it has read the claim.
        let was_turned_away =
            self.is_resuming() && matches!(reason.cause(), Cause::Full | Cause::OverLimit);
        let (true, Some(redial), Some(_)) = (
            reason.cause().is_accident() || was_turned_away,
            &mut self.redial,
            self.mirror.resumable(),
        ) else {
            return Err(reason);
        };
        tracing::info!("the connection failed, and will be dialled again: {reason}");
        self.channel.sever(&reason);
        self.world.replies_mut().interrupt(None);
        let now = self.channel.age();
        match &mut redial.outage {
            Some(outage) => {
                outage.next_dial = Some(now + PAUSE);
                outage.last_failure = Some(reason);
            }
            None => {
                redial.outage =
                    Some(Outage { reason, last_failure: None, began_at: now, next_dial: Some(now) })
            }
        }
        Ok(())
    }

    pub(super) fn attend_to_outage(&mut self) -> Result<(), Disconnect> {
        let (Some(redial), Some((token, grace))) = (&mut self.redial, self.mirror.resumable())
        else {
            return Ok(());
        };
        let (Some(outage), now) = (&mut redial.outage, self.channel.age()) else { return Ok(()) };
        if self.channel.is_established() {
            redial.outage = None;
            let tick = self.world.tick();
            self.world.replies_mut().resume(None, tick);
            self.channel.start_pinging();
        } else if now - outage.began_at > grace {
            let mut message =
                format!("not resumed within {grace:?}, after: {}", outage.reason.message());
            if let Some(failure) = &outage.last_failure {
                message += &format!("; the last dial: {}", failure.message());
            }
            return Err(Disconnect::new(Cause::Expired, message));
        } else if outage.next_dial.take_if(|next| *next <= now).is_some() {
            redial.attempts += 1;
            let connection =
                (redial.dial)().map_err(|error| Disconnect::new(Cause::Unreachable, error))?;
            self.channel.redial(connection, Claim { token, attempt: redial.attempts });
        }
        Ok(())
    }
}
