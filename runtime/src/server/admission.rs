//! How clients come and go.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::pending::{PendingConnection, Stage};
use super::{Admission, Server};
use crate::bounded::keep_newest;
use crate::channel::{Channel, NoPayload};
use crate::interest::ClientIndex;
use crate::replication::Down;
use crate::schema::{ClientId, Dialect};
use crate::transport::{Cause, Connection, Disconnect};
use crate::world::{Error, World, clients};

/// More than this in one update wait in their listener for the next.
const MAX_ACCEPTS: usize = 1024;
/// Older ones are dropped, so a game that never looks does not grow.
const MAX_KEPT_EVENTS: usize = 4096;

/// What [`Server::drain_connection_events`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConnectionEvent {
    /// A client was admitted.
    Joined(ClientId),
    /// An admitted client has gone.
    Left(ClientId, Disconnect),
    /// A resumable client has lost its connection. It keeps its place and its actors until
    /// [`Self::Resumed`] or [`Self::Left`].
    Interrupted(ClientId, Disconnect),
    /// A client carries on over a new connection. The server may not have noticed the loss of the old.
    Resumed(ClientId),
    /// A connection ended without being admitted.
    NotAdmitted(ClientId, Disconnect),
    /// A client has said that it has loaded the present level.
    Loaded(ClientId),
    /// A client's clock has gained another second, or it sent extra moves. It gained no speed by
    /// that. Loss and stalls never cause this. It is given once a second at most.
    TooFast(ClientId),
}

/// What becomes of a pending connection in this update.
enum Progress {
    Wait,
    LogIn,
    Resume(ClientId),
}

impl Server {
    /// Admits a client about which `pre_login` deferred, in the next update.
    ///
    /// # Errors
    ///
    /// If the client is not waiting: it gave up, timed out or was decided about.
    pub fn admit(&mut self, client: ClientId) -> Result<(), Error> {
        self.decide(client, Admission::Accept)
    }

    /// [`Self::admit`], with what the wait has found out, such as a player's row from a database.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// struct Profile {
    ///     account: String,
    /// }
    ///
    /// fn on_answer(server: &mut Server, client: ClientId, profile: Profile) {
    ///     // The client may have given up meanwhile.
    ///     _ = server.admit_with(client, profile);
    /// }
    ///
    /// fn login(server: &mut Server, client: ClientId) -> Option<AnyId> {
    ///     let profile = server.take_login_data::<Profile>(client)?;
    ///     server.set_account(client, &profile.account).ok()?.pop()
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the client is not waiting: it gave up, timed out or was decided about.
    pub fn admit_with<T: Send + Sync + 'static>(
        &mut self,
        client: ClientId,
        data: T,
    ) -> Result<(), Error> {
        self.admit(client).and_then(|()| self.set_login_data(client, data))
    }

    /// Keeps a value for the `login` of a client that has yet to join, in place of any other. `pre_login` can use
    /// it to pass on what it has checked.
    ///
    /// # Errors
    ///
    /// If the client has joined, or its connection has ended.
    pub fn set_login_data<T: Send + Sync + 'static>(
        &mut self,
        client: ClientId,
        data: T,
    ) -> Result<(), Error> {
        let waiting = self.pending.iter_mut().find(|other| other.id == client);
        waiting.ok_or(Error::NoSuchClient(client))?.data = Some(Box::new(data));
        Ok(())
    }

    /// In `login` or `post_login`: what was given to [`Self::admit_with`] or [`Self::set_login_data`], if it is a `T`.
    /// Afterwards it is dropped.
    pub fn take_login_data<T: 'static>(&mut self, client: ClientId) -> Option<T> {
        let (_, data) = self.login_data.take_if(|(own, data)| *own == client && data.is::<T>())?;
        data.downcast().ok().map(|data| *data)
    }

    /// Turns away a client about which `pre_login` deferred, with a message that it can read.
    ///
    /// # Errors
    ///
    /// If the client is not waiting: it gave up, timed out or was decided about.
    pub fn refuse(&mut self, client: ClientId, message: impl Into<String>) -> Result<(), Error> {
        self.decide(client, Admission::Refuse(message.into()))
    }

    /// Takes the events of clients joining and leaving. The last 4,096 are kept.
    pub fn drain_connection_events(&mut self) -> impl Iterator<Item = ConnectionEvent> + use<> {
        std::mem::take(&mut self.events).into_iter()
    }

    /// Where an admitted client is, if its driver knows.
    pub fn address_of(&self, client: ClientId) -> Option<SocketAddr> {
        self.sender.channel(self.world.index_of(client).ok()?).remote_address()
    }

    fn decide(&mut self, client: ClientId, admission: Admission) -> Result<(), Error> {
        let waiting = self.pending.iter_mut().find(|other| {
            other.id == client && matches!(other.stage, Stage::Judged(Admission::Defer))
        });
        waiting.ok_or(Error::NoSuchClient(client))?.stage = Stage::Judged(admission);
        Ok(())
    }

    pub(super) fn note(&mut self, event: ConnectionEvent) {
        match &event {
            ConnectionEvent::Joined(client) => tracing::info!("{client} joined"),
            ConnectionEvent::Interrupted(client, reason) => {
                tracing::info!("{client} may resume: {reason}")
            }
            ConnectionEvent::Resumed(client) => tracing::info!("{client} resumed"),
            ConnectionEvent::Loaded(client) => tracing::info!("{client} has loaded the level"),
            ConnectionEvent::TooFast(client) => tracing::warn!("{client} runs too fast"),
            ConnectionEvent::Left(client, reason) => tracing::info!("{client} is gone: {reason}"),
            ConnectionEvent::NotAdmitted(client, reason) => {
                tracing::info!("{client} was not admitted: {reason}")
            }
        }
        self.past_totals.count(&event);
        keep_newest(&mut self.events, event, MAX_KEPT_EVENTS);
    }

    pub(crate) fn take_connection(&mut self, connection: Box<dyn Connection>) -> ClientId {
        self.connections += 1;
        let (id, channel) =
            (ClientId(self.connections), Channel::accept(connection, self.config.limits()));
        let pending = PendingConnection::new(id, channel);
        let most = self.config.max_pending_logins;
        let verdict = match self.pending.len() < most {
            true => self
                .check_origin(pending.origin, self.pending.iter().filter_map(|other| other.origin)),
            false => Err(Disconnect::new(
                Cause::Full,
                format!("more are logging in than `max_pending_logins`, {most}"),
            )),
        };
        match verdict {
            Ok(()) => self.pending.push(pending),
            Err(reason) => self.turn_away(pending, reason),
        }
        id
    }

    fn check_origin(
        &self,
        origin: Option<IpAddr>,
        others: impl Iterator<Item = IpAddr>,
    ) -> Result<(), Disconnect> {
        let most = self.config.max_connections_per_address;
        match origin.filter(|origin| others.filter(|other| other == origin).count() >= most) {
            Some(_) => Err(Disconnect::new(
                Cause::OverLimit,
                format!("more from one address than `max_connections_per_address`, {most}"),
            )),
            None => Ok(()),
        }
    }

    fn turn_away(&mut self, mut pending: PendingConnection, reason: Disconnect) {
        pending.channel.close(&reason);
        self.note(ConnectionEvent::NotAdmitted(pending.id, reason));
    }

    pub(super) fn accept_connections(&mut self) {
        for listener in 0..self.listeners.len() {
            for _ in 0..MAX_ACCEPTS {
                let Some(connection) = self.listeners[listener].accept() else { break };
                self.take_connection(connection);
            }
        }
    }

    /// Each stays in the list while the game is asked, so that `pre_login` can decide about others.
    pub(super) fn attend_to_pending(&mut self, dt: Duration) {
        let mut index = 0;
        while index < self.pending.len() {
            match self.attend_to(index, dt) {
                Ok(Progress::Wait) => index += 1,
                Ok(Progress::LogIn) => {
                    let pending = self.pending.remove(index);
                    self.log_in(pending);
                }
                Ok(Progress::Resume(client)) => {
                    let pending = self.pending.remove(index);
                    self.resume(client, pending.channel);
                }
                Err(reason) => {
                    let pending = self.pending.remove(index);
                    self.turn_away(pending, reason);
                }
            }
        }
    }

    fn attend_to(&mut self, index: usize, dt: Duration) -> Result<Progress, Disconnect> {
        let pending = &mut self.pending[index];
        self.shutdown.clone().map_or(Ok(()), Err)?;
        pending.receive(&self.versions, dt)?;
        if let Some(claim) = pending.channel.claim() {
            return self.check_claim(claim).map(Progress::Resume);
        }
        if matches!(pending.stage, Stage::Introduced | Stage::Judged(Admission::Accept)) {
            self.check_not_draining()?;
            if self.world.server().members().count() >= self.config.max_clients {
                return Err(Disconnect::new(Cause::Full, ""));
            }
            self.check_origin(self.pending[index].origin, self.origins.values().copied())?;
        }
        let pending = &self.pending[index];
        if let Stage::Introduced = pending.stage {
            let (client, options, address) =
                (pending.id, pending.options.clone(), pending.channel.remote_address());
            let admission =
                self.ask_mode(|mode, server| mode.pre_login(server, client, &options, address));
            let admission = admission.unwrap_or_else(|| match self.mode {
                Some(_) => Admission::Refuse("the server failed to check the login".to_owned()),
                None => Admission::Accept,
            });
            self.pending[index].stage = Stage::Judged(admission);
        }
        // Also for those who were deferred, and since `pre_login` itself may have begun to drain.
        if matches!(self.pending[index].stage, Stage::Judged(Admission::Accept | Admission::Defer))
        {
            self.check_not_draining()?;
        }
        let pending = &mut self.pending[index];
        match &pending.stage {
            Stage::Judged(Admission::Accept) => Ok(Progress::LogIn),
            Stage::Judged(Admission::Refuse(message)) => {
                Err(Disconnect::new(Cause::Refused, message))
            }
            _ if pending.channel.age() > self.config.login_timeout => Err(Disconnect::new(
                Cause::TimedOut,
                format!("not admitted within {:?}", self.config.login_timeout),
            )),
            _ => {
                pending.channel.transmit(self.world.tick(), &mut NoPayload)?;
                pending.channel.check_health().map(|()| Progress::Wait)
            }
        }
    }

    fn log_in(&mut self, pending: PendingConnection) {
        let PendingConnection {
            id: client,
            channel,
            options,
            bandwidth,
            can_resume,
            origin,
            data,
            dialect,
            ..
        } = pending;
        self.login_data = data.map(|data| (client, data));
        self.add_client((client, dialect), channel, self.inputs.allowances().rate_for(bandwidth));
        self.origins.extend(origin.map(|origin| (client, origin)));
        if can_resume {
            self.offer_resuming(client);
        }
        self.note(ConnectionEvent::Joined(client));
        if let Some(player) =
            self.ask_mode(|mode, server| mode.login(server, client, &options)).flatten()
            && let Err(error) =
                self.set_owner(player, client).and_then(|()| self.set_viewer(client, player))
        {
            self.world.report(error);
        }
        self.ask_mode(|mode, server| mode.post_login(server, client));
        self.login_data = None;
    }

    /// Admits a client with a budget, and tells it who and where it is.
    pub(super) fn add_client(
        &mut self,
        (client, dialect): (ClientId, Dialect),
        mut channel: Channel,
        bytes_per_second: u32,
    ) {
        let wall = channel.wall();
        channel.set_rate(bytes_per_second);
        let (first, rest) = welcome(&self.world, client);
        let rest: Vec<_> = rest.collect();
        let index = self.sender.add_client(&mut self.world, (client, dialect), channel, &first);
        self.inputs.add(&self.world, index, wall);
        for message in &rest {
            self.sender.send_message(index, message);
        }
    }

    /// Forgets a client, and destroys what it still owns.
    pub(super) fn remove_client(&mut self, client: ClientId, index: ClientIndex) {
        self.sender.remove_client(&mut self.world, index);
        self.inputs.remove(index);
        clients::dismiss(&mut self.world, client);
    }

    pub(super) fn log_out(&mut self, client: ClientId, reason: Disconnect) {
        let Ok(index) = self.world.index_of(client) else { return };
        self.sender.channel_mut(index).close(&reason);
        self.sessions.end(client, &reason);
        self.origins.remove(&client);
        self.ask_mode(|mode, server| mode.logout(server, client, &reason));
        self.past_totals.add_client(&self.stats(client).unwrap_or_default());
        self.remove_client(client, index);
        self.note(ConnectionEvent::Left(client, reason));
    }
}

/// The first message to a client that joins now, and those that follow it.
pub(super) fn welcome(world: &World, client: ClientId) -> (Down, impl Iterator<Item = Down>) {
    let first = Down::Welcome {
        client,
        tick_rate: world.tick_rate(),
        send_interval: world.server().send_interval(),
        epoch: world.level().epoch(),
        level: world.level().name().to_owned(),
        max_message_bytes: world.max_client_message_bytes(),
    };
    (first, world.standing_messages())
}
