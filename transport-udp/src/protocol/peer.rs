//! One connection, at either end.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use netrole::transport::{Mailbox, Path};
use netrole::{Bytes, Cause, Disconnect};

use super::Route;
use super::datagram::{Body, MAX_PACKET_BYTES};

const KEEP_ALIVE: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(100);
const FAREWELL_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
enum Stage {
    /// A client, until the server has answered its `Open`.
    Dialling,
    Open,
    /// The reason is repeated until the peer has it, or until this time.
    Closing(Disconnect, Duration),
    Closed(Disconnect),
}

#[derive(Debug)]
pub(crate) struct Peer {
    route: Route,
    stage: Stage,
    mailbox: Mailbox,
    /// A packet for which the socket had no room. Those behind it wait in the mailbox.
    blocked: Option<Bytes>,
    heard_at: Duration,
    spoke_at: Duration,
    asked_at: Option<Duration>,
    /// Whether the game has it, or may still accept it.
    is_held: bool,
}

fn at_once<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    }
}

impl Peer {
    pub(super) fn new(route: Route, mailbox: Mailbox, now: Duration) -> Self {
        Self {
            route,
            stage: Stage::Dialling,
            mailbox,
            blocked: None,
            heard_at: now,
            spoke_at: now,
            asked_at: None,
            is_held: true,
        }
    }

    pub(crate) fn route(&self) -> Route {
        self.route
    }

    pub(crate) fn is_dialling(&self) -> bool {
        self.stage == Stage::Dialling
    }

    pub(super) fn is_finished(&self) -> bool {
        !self.is_held && matches!(self.stage, Stage::Closed(_))
    }

    pub(super) fn reason(&self) -> Option<&Disconnect> {
        match &self.stage {
            Stage::Closing(reason, _) | Stage::Closed(reason) => Some(reason),
            Stage::Dialling | Stage::Open => None,
        }
    }

    /// For a client that tries the next of a name's addresses.
    pub(crate) fn redirect(&mut self, route: Route) {
        self.route = route;
    }

    /// The peer is there, at the end of `route`.
    pub(super) fn open(&mut self, route: Route, now: Duration) {
        if self.is_dialling() || route != self.route {
            self.mailbox.set_route(Path::PlainUdp, MAX_PACKET_BYTES, Some(route.remote));
        }
        (self.stage, self.route, self.heard_at) = (Stage::Open, route, now);
    }

    /// Ends it without a word to the peer.
    pub(crate) fn fail(&mut self, reason: Disconnect) {
        self.mailbox.end(reason.clone());
        self.stage = Stage::Closed(reason);
    }

    /// The game has closed it, and let go of it.
    pub(super) fn release(&mut self) {
        self.is_held = false;
    }

    /// Acts on a datagram from the peer's own address.
    pub(super) fn hear(&mut self, body: Body, now: Duration) {
        match (body, &self.stage) {
            (Body::Alive, Stage::Dialling | Stage::Open) => self.open(self.route, now),
            (Body::Packet(packet), Stage::Dialling | Stage::Open) => {
                self.open(self.route, now);
                self.mailbox.deliver(Bytes::copy_from_slice(packet));
            }
            (Body::Close(reason), Stage::Dialling | Stage::Open) => {
                self.fail(Disconnect::from_bytes(reason));
            }
            (Body::Close(_) | Body::Closed, Stage::Closing(reason, _)) => self.fail(reason.clone()),
            _ => {}
        }
    }

    /// Gives `send` what the game has queued, for as long as that says that there was room.
    pub(super) fn transmit(&mut self, now: Duration, mut send: impl FnMut(Body) -> bool) {
        if self.is_dialling()
            && let Some(reason) = at_once(self.mailbox.ended())
        {
            self.fail(reason);
        }
        while self.stage == Stage::Open {
            match self.blocked.take().map(Ok).or_else(|| at_once(self.mailbox.next_packet())) {
                Some(Ok(packet)) if send(Body::Packet(&packet)) => self.spoke_at = now,
                Some(Ok(packet)) => {
                    self.blocked = Some(packet);
                    // A goodbye does not wait for a full socket.
                    let Some(reason) = at_once(self.mailbox.ended()) else { break };
                    self.begin_closing(reason, now);
                }
                Some(Err(reason)) => self.begin_closing(reason, now),
                None => break,
            }
        }
    }

    fn begin_closing(&mut self, reason: Disconnect, now: Duration) {
        self.stage = Stage::Closing(reason, now + FAREWELL_TIME);
        self.asked_at = None;
    }

    /// Gives `send` whatever the time has made due.
    pub(super) fn poll(
        &mut self,
        now: Duration,
        timeout: Duration,
        is_client: bool,
        mut send: impl FnMut(Body) -> bool,
    ) {
        self.transmit(now, &mut send);
        let may_ask = self.asked_at.is_none_or(|asked| now >= asked + RETRY);
        let silence = now.saturating_sub(self.heard_at);
        match &self.stage {
            Stage::Closing(reason, until) if now >= *until => self.fail(reason.clone()),
            Stage::Closing(reason, _) if may_ask => {
                send(Body::Close(&reason.to_bytes()));
                self.asked_at = Some(now);
            }
            Stage::Open if silence > timeout => {
                self.fail(Disconnect::new(Cause::TimedOut, "the peer does not answer"));
            }
            // A client that hears nothing may have a new address, which the server must challenge.
            Stage::Dialling | Stage::Open
                if is_client && may_ask && (self.is_dialling() || silence > KEEP_ALIVE * 3 / 2) =>
            {
                send(Body::Hello);
                self.asked_at = Some(now);
            }
            Stage::Open if now >= self.spoke_at + KEEP_ALIVE => {
                send(Body::Alive);
                self.spoke_at = now;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use netrole::transport::{Connection, QueuedConnection};

    use super::*;

    #[test]
    fn packets_that_find_the_socket_full_leave_later_and_in_order() {
        let mut game = QueuedConnection::new(MAX_PACKET_BYTES, || Duration::ZERO);
        let route = Route::to(([192, 0, 2, 1], 7).into());
        let mut peer = Peer::new(route, game.mailbox(), Duration::ZERO);
        peer.open(route, Duration::ZERO);
        (0..150).for_each(|number| game.send(&[number]));
        let mut sent = Vec::new();
        for room in [90, 90, 180] {
            peer.poll(Duration::ZERO, Duration::MAX, false, |body| {
                let Body::Packet(packet) = body else { panic!("{body:?}") };
                let has_room = sent.len() < room;
                if has_room {
                    sent.push(packet[0]);
                }
                has_room
            });
        }
        assert!(sent.into_iter().eq(0..150));
    }
}
